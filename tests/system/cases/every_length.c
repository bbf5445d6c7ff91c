// expect: offload
// Lengths on both sides of each warp and block boundary, and a page that faults just past the end.
#include "case.h"

KERNEL void kernel(int n, int* a, const int* b) {
  for (int i = 0; i < n; i++)
    a[i] += b[n - 1 - i];
}

int main(void) {
  static const int lengths[] = {1,   2,   31,  32,  33,  127,  128,  129, 255,
                                256, 257, 511, 512, 513, 1023, 1024, 1025};
  for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++) {
    int n = lengths[k];
    int *a = before_a_cliff(random_ints(n), 4L * n), *b = before_a_cliff(random_ints(n), 4L * n);
    kernel(n, a, b);
    PRINT(a, n);
  }
}
