// plan: 8 rows of x0 jammed, in a loop along x1
// plan: 4 rows of x0 jammed, in vectors along x1
// plan: keep A\d+ .* in 16 elements
// The two sums share a loop, but want different orders.
#include "shapes.h"

KERNEL void kernel(int n, int m, double a[n][m], double* x, double* rows, double* columns) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++)
      sum += a[i][j] * x[j];
    for (int j = 0; j < m; j++)
      columns[j] += a[i][j] * 0.3;
    rows[i] = sum;
  }
}

HELPER void test(int n) {
  double *a = doubles(n * 77), *x = doubles(77), *rows = doubles(n), *columns = doubles(77);
  kernel(n, 77, (void*)a, x, rows, columns);
  PRINT(rows, n);
  PRINT(columns, 77);
}

FOR_SIZES(test, 1, 8, 103)
