// expect: offload
// Steps above 1 in both directions, from starts that the steps do not divide.
#include "case.h"

KERNEL void kernel(int first, int n, int m, short a[][50]) {
  for (int i = first; i < n; i += 3)
    for (int j = m - 1; j > i % 2; j -= 4)
      a[i][j] = (short)(i * j);
}

int main(void) {
  short* a = random_bytes(60 * 50 * sizeof *a);
  kernel(2, 60, 50, (void*)a);
  kernel(1, 58, 47, (void*)a);
  PRINT(a, 60 * 50);
}
