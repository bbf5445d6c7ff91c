// plan: tiles of \d+ along x0
// plan: 8 rows of x0 jammed
#include "shapes.h"

KERNEL void kernel(int n, double l[n][n], double* x) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++)
      x[i] -= l[i][j] * x[j];
    x[i] /= l[i][i];
  }
}

HELPER void test(int n) {
  double* x = doubles(n);
  kernel(n, dominant(n), x);
  PRINT(x, n);
}

FOR_SIZES(test, 1, 33, 203)
