// expect: offload, fallback "floating-point mode"
// The device rounds to nearest only, so the calls in the other modes stay on the CPU.
#include "case.h"
#include <fenv.h>

KERNEL void kernel(int n, float* out, const float* x) {
  for (int i = 0; i < n; i++)
    out[i] = x[i] / x[i + 1] + x[i];
}

int main(void) {
  static const int modes[] = {FE_UPWARD, FE_TONEAREST, FE_DOWNWARD, FE_TOWARDZERO};
  float *out = random_floats(200), *x = random_floats(201);
  for (int k = 0; k < 4; k++) {
    fesetround(modes[k]);
    kernel(200, out, x);
    printf("mode kept: %d\n", fegetround() == modes[k]);
    PRINT(out, 200);
  }
}
