// Built twice: into the host, and into the IR that the host gives to Perch. A JIT has both at hand already.
#include "blend.h"

float blend_gain = 1;

void blend(long count, const float* a, const float* b, float* out) {
  for (long i = 0; i < count; i++)
    out[i] = blend_gain * a[i] + b[i];
}
