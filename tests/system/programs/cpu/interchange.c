// plan: loop along x1\n +vectors along x0
#include "shapes.h"

KERNEL void kernel(int n, int m, double a[n][m], double b[n][m]) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++)
      a[i][j] = a[i][j] * 0.3 + b[i][j];
}

HELPER void test(int n) {
  double *a = doubles(n * (n + 5)), *b = doubles(n * (n + 5));
  kernel(n, n + 5, (void*)a, (void*)b);
  PRINT(a, n * (n + 5));
}

FOR_SIZES(test, 2, 37, 130)
