// expect: offload
// Bounds that are a maximum and a minimum.
#include "case.h"

KERNEL void kernel(int n, int band, double* y, double a[n][n], const double* x) {
  for (int i = 0; i < n; i++) {
    int from = i - band > 0 ? i - band : 0;
    int to = i + band + 1 < n ? i + band + 1 : n;
    for (int j = from; j < to; j++)
      y[i] += a[i][j] * x[j];
  }
}

int main(void) {
  double *y = random_doubles(61), *a = random_doubles(61 * 61), *x = random_doubles(61);
  kernel(61, 4, y, (void*)a, x);
  kernel(61, 100, y, (void*)a, x);
  kernel(61, -1, y, (void*)a, x);
  PRINT(y, 61);
}
