// Built without -fno-math-errno. Each kernel is called once within its function's domain, and once not.
#include "../../cases/case.h"
#include <errno.h>
#include <math.h>

KERNEL void lengths(int n, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = sqrt(x[i] * x[i] + 1);
}

KERNEL void roots(int n, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = sqrt(x[i]);
}

KERNEL void logarithms(int n, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = log(x[i]);
}

KERNEL void powers(int n, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = exp(4 * x[i]);
}

int main(void) {
  enum { n = 500 };
  void (*kernels[])(int, const double*, double*) = {lengths, roots, logarithms, powers};
  double x[n];
  double y[n];
  for (int k = 0; k < 4; k++)
    for (int fails = 0; fails < 2; fails++) {
      for (int i = 0; i < n; i++)
        x[i] = fails && i == 300 ? -200 : 1 + i / 64.0;
      errno = 77;
      kernels[k](n, x, y);
      printf("%d\n", errno);
      for (int i = 0; i < n; i += 50)
        printf("%.3g\n", fabs(y[i]));
    }
}
