// expect: offload
// A GPU faults on a misaligned access, which the caller's arrays here would all be.
#include "case.h"

typedef double loose_double __attribute__((aligned(1)));

KERNEL void kernel(int n, loose_double* a, const loose_double* b) {
  for (int i = 0; i < n; i++)
    a[i] += b[i];
}

int main(void) {
  char *a = random_bytes(2408), *b = random_bytes(2408);
  memcpy(a + 3, random_doubles(300), 2400);
  memcpy(b + 5, random_doubles(300), 2400);
  kernel(300, (void*)(a + 3), (void*)(b + 5));
  PRINT(a, 2408);
}
