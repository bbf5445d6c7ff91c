#pragma once

extern float blend_gain;

// out = blend_gain * a + b, for `count` elements.
void blend(long count, const float* a, const float* b, float* out);
