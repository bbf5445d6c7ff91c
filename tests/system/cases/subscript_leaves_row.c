// expect: offload
// With more columns than the pitch, or a negative shift, neighbouring rows share elements.
#include "case.h"

KERNEL void kernel(int n, int m, int shift, unsigned* a) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * 32 + j + shift] = a[i * 32 + j + shift] * 3 + i;
}

int main(void) {
  unsigned* a = random_bytes(32 * 24 * sizeof *a);
  kernel(20, 32, 0, a);
  kernel(20, 30, -5, a);
  kernel(20, 30, 5, a);
  kernel(20, 33, 0, a);
  kernel(20, 90, 1, a);
  PRINT(a, 32 * 24);
}
