// expect: offload
// Nothing reads the array, yet the writes cover only part of their box.
#include "case.h"

KERNEL void kernel(int n, int a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; i + 2 * j < n; j++)
      a[i][j] = i * 100 + j;
}

int main(void) {
  int* a = random_ints(51 * 51);
  kernel(51, (void*)a);
  PRINT(a, 51 * 51);
}
