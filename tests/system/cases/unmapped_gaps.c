// expect: offload
// A page that faults follows each row, so a copy must go row by row.
#include "case.h"

KERNEL void kernel(long n, long m, long pitch, int a[n][pitch]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++)
      a[i][j] += (int)(i - j);
}

int main(void) {
  long per_page = page_size() / (long)sizeof(int);
  char* a = map_pages(8);
  for (int row = 0; row < 4; row++)
    protect_pages(a, 2 * row + 1, 1, PROT_NONE);
  kernel(4, per_page, 2 * per_page, (void*)a);
  protect_pages(a, 0, 8, PROT_READ);
  PRINT(a, 8 * page_size());
}
