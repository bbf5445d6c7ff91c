// expect: offload
// An array that a flag or a null test leaves untouched need not exist.
#include "case.h"

KERNEL void kernel(int n, int with_bias, double* a, const double* bias, double* copy) {
  for (int i = 0; i < n; i++) {
    a[i] *= 1.5;
    if (with_bias)
      a[i] += bias[i];
    if (copy)
      copy[i] = a[i];
  }
}

int main(void) {
  double *a = random_doubles(256), *copy = random_doubles(256);
  kernel(256, 1, a, random_doubles(256), copy);
  kernel(256, 0, a, NULL, copy);
  kernel(256, 0, a, NULL, NULL);
  PRINT(a, 256);
  PRINT(copy, 256);
}
