// plan: keep A\d+ \(private copies.*elements
// plan: product S\d
#include "shapes.h"

KERNEL void kernel(int n, int m, double a[n][m], double w[m][m], double* row) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) {
      row[j] = 0;
      for (int k = 0; k < m; k++)
        row[j] += a[i][k] * w[k][j];
    }
    for (int j = 0; j < m; j++)
      a[i][j] = row[j];
  }
}

HELPER void test(int n) {
  double *a = doubles(n * 21), *w = doubles(21 * 21), *row = doubles(21);
  kernel(n, 21, (void*)a, (void*)w, row);
  PRINT(a, n * 21);
  PRINT(row, 21);
}

FOR_SIZES(test, 1, 50, 1111)
