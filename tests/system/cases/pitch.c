// expect: offload
// A run-time pitch that is wide, exact, too short, zero, and negative as in a bottom-up image.
#include "case.h"

KERNEL void kernel(long n, long m, long pitch, unsigned* a) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++)
      a[i * pitch + j] = a[i * pitch + j] * 5 + (unsigned)(i ^ j);
}

int main(void) {
  unsigned* a = random_bytes(1000 * sizeof *a);
  kernel(20, 33, 50, a);
  kernel(20, 33, 33, a);
  kernel(20, 33, 32, a);
  kernel(20, 33, 0, a);
  kernel(20, 33, -50, a + 950);
  kernel(1, 900, 2, a);
  PRINT(a, 1000);
}
