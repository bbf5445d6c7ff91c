// expect: offload
// restrict still lets two pointers that are only read name the same array.
#include "case.h"

KERNEL void kernel(int n, double* restrict out, const double* restrict x, const double* restrict y) {
  for (int i = 0; i < n; i++)
    out[i] = x[i] * y[i + 1];
}

int main(void) {
  double *out = random_doubles(600), *x = random_doubles(601);
  kernel(600, out, x, x);
  PRINT(out, 600);
}
