// expect: offload
// A write that may not happen hides nothing: the old values must be sent for the second loop.
#include "case.h"

KERNEL void kernel(int n, double* a, double* out, const int* wanted) {
  for (int i = 0; i < n; i++)
    if (wanted[i] > 0)
      a[i] = i;
  for (int i = 0; i < n; i++)
    out[i] = a[n - 1 - i];
}

int main(void) {
  double *a = random_doubles(333), *out = random_doubles(333);
  kernel(333, a, out, random_ints(333));
  PRINT(a, 333);
  PRINT(out, 333);
}
