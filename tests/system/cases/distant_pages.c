// expect: offload, max fallbacks 0
// No sum in the source overflows. Collecting the ends on one side of a comparison and the starts on the other
// gives 2^63 or more.
#include "case.h"

#define PAGE (1L << 30)

KERNEL void kernel(long n, long start0, long end0, long start1, long end1, long offset, double* a) {
  for (long i = 0; i < n; i++) {
    long index = (end0 - start0) * PAGE + (end1 - start1) * PAGE + offset + i;
    if (index >= 0 && index < 100)
      a[index] += (double)i;
  }
}

int main(void) {
  double* a = random_doubles(100);
  long far = 1L << 32;
  kernel(200, far, far + 1, far, far - 1, -30, a);
  kernel(200, -far, -far - 1, -far, -far + 1, -50, a);
  kernel(200, far + 9, far + 9, far + 5, far + 5, -70, a);
  PRINT(a, 100);
}
