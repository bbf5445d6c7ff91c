// expect: offload
// also: max threads in grid 7000
// Blocks follow the extents: one row must not launch mostly idle threads.
#include "case.h"

KERNEL void kernel(int n, int m, int a[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] += i - j;
}

int main(void) {
  int* a = random_ints(6000);
  kernel(1, 6000, (void*)a);
  PRINT(a, 6000);
}
