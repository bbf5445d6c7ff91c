// expect: offload, max bytes to device 1600, max bytes to host 1600
// Only a small window of a large matrix crosses.
#include "case.h"

KERNEL void kernel(int top, int left, int a[][500]) {
  for (int i = top; i < top + 10; i++)
    for (int j = left; j < left + 40; j++)
      a[i][j] -= j;
}

int main(void) {
  int* a = random_ints(100 * 500);
  kernel(61, 333, (void*)a);
  PRINT(a, 100 * 500);
}
