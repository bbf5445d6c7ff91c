// expect: right
// A few short rows whose byte offsets need more than 32 bits.
#include "case.h"

KERNEL void kernel(int n, int m, long pitch, short a[n][pitch]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] = (short)(a[i][j] + i * 100 + j);
}

int main(void) {
  long pitch = (1L << 30) + 24;
  short* a = (short*)map_pages(5 * pitch * 2 / page_size());
  kernel(5, 40, pitch, (void*)a);
  for (int i = 0; i < 5; i++)
    PRINT(a + i * pitch, 48);
}
