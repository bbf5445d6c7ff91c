// plan: wavefronts of \d+x\d+ tiles along x0 and x0 \+ x1
// plan: jammed, in a loop along 2\*x1 \+ x2
#include "shapes.h"

KERNEL void kernel(int steps, int n, double a[n][n]) {
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        a[i][j] = (a[i - 1][j + 1] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j - 1]) / 3.9;
}

HELPER void test(int n) {
  double* a = doubles(n * n);
  kernel(19, n, (void*)a);
  PRINT(a, n * n);
}

FOR_SIZES(test, 3, 12, 170)
