// expect: offload, max fallbacks 0, max launches 2, min threads 460
// The matrix starts at an offset, of either sign, that is no whole number of rows.
#include "case.h"

KERNEL void kernel(int n, int m, int start, double* a, const double* b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[start + i * m + j] += b[i * m + j];
}

int main(void) {
  double *a = random_doubles(600), *b = random_doubles(20 * 23);
  kernel(20, 23, 100, a, b);
  kernel(20, 23, -7, a + 10, b);
  PRINT(a, 600);
}
