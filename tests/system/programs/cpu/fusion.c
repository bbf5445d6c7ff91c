// plan: vectors along x0\n +run S0 S1
#include "shapes.h"

KERNEL void kernel(int n, float* x, float* y, float* z) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * 0.7F;
  for (int i = 0; i < n; i++)
    z[i] += x[i] * y[i];
}

HELPER void test(int n) {
  float *x = floats(n), *y = floats(n), *z = floats(n);
  kernel(n, x, y, z);
  PRINT(y, n);
  PRINT(z, n);
}

FOR_SIZES(test, 1, 33, 5003)
