#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

void scale(long n, const double* x, double* y);

int main(int argc, char** argv) {
  const long n = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
  double* x = calloc(2 * n, sizeof *x);
  double* y = x + n;
  x[n / 2] = y[n / 2] = 1;
  errno = EDOM;
  scale(n, x, y);
  printf("%g %d\n", y[n / 2], errno == EDOM);
  free(x);
}
