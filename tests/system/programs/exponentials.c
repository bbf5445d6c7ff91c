// Prints how far the nest's results are from those of the scalar functions, in units of the last place.
#include "../cases/case.h"

#include <math.h>

KERNEL void kernel(int n, double* y, double* x) {
  for (int i = 0; i < n; i++)
    y[i] = exp(x[i]);
}

int main(void) {
  enum { n = 4099 };
  double *x = random_doubles(n), *y = random_doubles(n), worst = 0;
  kernel(n, y, x);
  for (volatile int i = 0; i < n; i++) {
    double scalar = exp(x[i]);
    worst = fmax(worst, fabs(y[i] - scalar) / (nextafter(scalar, INFINITY) - scalar));
  }
  printf("%g\n", worst);
}
