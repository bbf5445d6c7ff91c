// expect: offload
// size_t and unsigned counters, one of them counting down to zero.
#include "case.h"

KERNEL void kernel(size_t n, unsigned m, unsigned a[][40]) {
  for (size_t i = n; i-- > 0;)
    for (unsigned j = 0; j < m; j++)
      a[i][j] = a[i][j] / (j + 1) + (unsigned)i;
}

int main(void) {
  unsigned* a = random_bytes(30 * 40 * sizeof *a);
  kernel(30, 37, (void*)a);
  kernel(0, 37, NULL);
  PRINT(a, 30 * 40);
}
