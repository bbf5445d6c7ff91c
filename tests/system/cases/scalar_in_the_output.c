// expect: offload
// The factor looks invariant, but in the second call it is an element that the loop overwrites.
#include "case.h"

KERNEL void kernel(int n, double* a, const double* pivot) {
  for (int i = 0; i < n; i++)
    a[i] /= *pivot;
}

int main(void) {
  double* a = random_doubles(401);
  kernel(400, a, a + 400);
  kernel(400, a, a + 123);
  PRINT(a, 401);
}
