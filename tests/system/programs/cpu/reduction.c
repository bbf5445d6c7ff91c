// plan: threads along x0.*with partial results
#include "shapes.h"

KERNEL void kernel(int n, int a[n][n], long* total) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      *total += a[i][j];
}

HELPER void test(int n) {
  long* total = (long*)map_pages(1);
  // With no iteration, not even the old value may be stored.
  protect_pages((char*)total, 0, 1, n == 1 ? PROT_READ : PROT_READ | PROT_WRITE);
  kernel(n, ints(n * n), total);
  PRINT(total, 1);
}

FOR_SIZES(test, 1, 2, 301)
