// expect: offload, fallback "floating-point mode"
// Subnormal results survive by default. The caller may then flush outputs, or inputs, to zero.
#include "case.h"

enum { flush_outputs = 0x8000, flush_inputs = 0x40 };

KERNEL void kernel(int n, float* out, const float* x, float scale) {
  for (int i = 0; i < n; i++)
    out[i] = x[i] * scale * 1e30F;
}

int main(void) {
  static const unsigned modes[] = {0, flush_outputs, flush_inputs};
  float *out = random_floats(200), *x = random_floats(200);
  unsigned usual = __builtin_ia32_stmxcsr();
  for (int k = 0; k < 3; k++) {
    __builtin_ia32_ldmxcsr(usual | modes[k]);
    kernel(200, out, x, 1e-39F);
    __builtin_ia32_ldmxcsr(usual);
    PRINT(out, 200);
  }
}
