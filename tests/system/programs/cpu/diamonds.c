// plan: wavefronts of \d+x\d+ tiles along 2\*x0 - x1 and 2\*x0 \+ x1
#include "shapes.h"

KERNEL void kernel(int steps, int n, int m, double a[n][m], double b[n][m]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        b[i][j] = 0.3 * (a[i - 1][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        a[i][j] = 0.3 * (b[i - 1][j] + b[i][j - 1] + b[i][j + 1] + b[i + 1][j]);
  }
}

HELPER void test(int n) {
  int m = n < 100 ? 1100 : 23;
  double *a = doubles(n * m), *b = doubles(n * m);
  kernel(n % 41, n, m, (void*)a, (void*)b);
  PRINT(a, n * m);
  PRINT(b, n * m);
}

FOR_SIZES(test, 3, 70, 124, 245)
