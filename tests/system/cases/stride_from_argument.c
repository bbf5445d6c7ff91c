// expect: right
// Increments as in BLAS: positive, negative, and zero, which makes every iteration hit one element.
#include "case.h"

KERNEL void kernel(long n, double* y, long y_step, const double* x, long x_step) {
  for (long i = 0; i < n; i++)
    y[i * y_step] = y[i * y_step] * 0.5 + x[i * x_step];
}

int main(void) {
  double *y = random_doubles(900), *x = random_doubles(900);
  kernel(300, y, 3, x, 2);
  kernel(300, y + 899, -2, x + 899, -3);
  kernel(300, y, 1, x, 0);
  kernel(300, y + 7, 0, x, 1);
  PRINT(y, 900);
}
