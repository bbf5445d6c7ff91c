#pragma once

// One step of heat spreading over an n by n plate. The edges of `to` stay as they are.
void spread(long n, const float* from, float* to);
