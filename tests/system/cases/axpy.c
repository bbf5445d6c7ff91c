// expect: offload, max launches 1, max bytes to device 48016, max bytes to host 24008
// The simplest nest, at a length that no block divides. Only y comes back.
#include "case.h"

KERNEL void kernel(int n, double alpha, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = alpha * x[i] + y[i];
}

int main(void) {
  double *x = random_doubles(3001), *y = random_doubles(3008);
  kernel(3001, 0.3, x, y);
  PRINT(y, 3008);
}
