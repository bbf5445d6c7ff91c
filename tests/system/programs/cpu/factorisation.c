// plan: tiles of \d+ along x2
// plan: product S0
// plan: product S2
#include "shapes.h"

KERNEL void kernel(int n, double a[n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++)
        a[i][j] -= a[i][k] * a[k][j];
  }
}

HELPER void test(int n) {
  double* a = dominant(n);
  kernel(n, (void*)a);
  PRINT(a, n * n);
}

FOR_SIZES(test, 2, 65, 211)
