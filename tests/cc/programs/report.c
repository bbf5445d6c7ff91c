#include <stdio.h>

void report(int n, const double* x) {
  for (int i = 0; i < n; i++)
    printf("%g\n", x[i]);
}
