// expect: offload
// also: needs libdevice
// These functions have one right answer, so every bit must match.
#include "case.h"
#include <math.h>

KERNEL void kernel(int n, double out[][4], float* narrow, const double* x) {
  for (int i = 0; i < n; i++) {
    out[i][0] = sqrt(fabs(x[i]));
    out[i][1] = floor(x[i] * 9) + ceil(x[i] * 5) * 32 + trunc(x[i] * 7) * 1024;
    out[i][2] = round((i - 100) * 0.5) + rint((i - 100) * 0.5) * 512;
    out[i][3] = copysign(fmin(x[i], x[i + 1]), x[i]) + fmod(x[i] * 1e9, x[i + 1]);
    narrow[i] = sqrtf(fabsf((float)x[i])) + (float)(lround((i - 100) * 0.5) * 3 + lrintf((float)i * 0.5F));
  }
}

int main(void) {
  double* out = random_doubles(800);
  float* narrow = random_floats(200);
  kernel(200, (void*)out, narrow, random_doubles(201));
  PRINT(out, 800);
  PRINT(narrow, 200);
}
