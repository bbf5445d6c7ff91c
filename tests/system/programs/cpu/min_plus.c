// plan: product S0
#include "shapes.h"

KERNEL void kernel(int n, int c[n][n], int a[n][n], int b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) {
        int path = a[i][k] + b[k][j] / (k + 1), best = c[i][j];
        c[i][j] = path < best ? path : best;
      }
}

HELPER void test(int n) {
  int *c = ints(n * n), *a = ints(n * n), *b = ints(n * n);
  kernel(n, (void*)c, (void*)a, (void*)b);
  PRINT(c, n * n);
}

FOR_SIZES(test, 2, 33, 101)
