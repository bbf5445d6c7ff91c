// expect: offload, max fallbacks 0
// Fusing is allowed and would change the last bits, but the baseline x86-64 CPU rounds twice.
#include "case.h"

#pragma STDC FP_CONTRACT DEFAULT

KERNEL void kernel(int n, double* a, float* b, const double* x, const float* y) {
  for (int i = 0; i < n; i++) {
    a[i] = x[i] * x[i + 1] + a[i];
    b[i] = b[i] - y[i] * y[i + 1];
  }
}

int main(void) {
  double *a = random_doubles(300), *x = random_doubles(301);
  float *b = random_floats(300), *y = random_floats(301);
  kernel(300, a, b, x, y);
  PRINT(a, 300);
  PRINT(b, 300);
}
