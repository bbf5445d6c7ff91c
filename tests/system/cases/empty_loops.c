// expect: offload
// Nothing may be loaded or divided ahead of a loop that does not run.
#include "case.h"

KERNEL void kernel(int n, int m, int a[][16], const int* numerator, int divisor) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] += *numerator / divisor;
}

int main(void) {
  int *a = random_ints(20 * 16), numerator = 91;
  kernel(0, 16, NULL, NULL, 0);
  kernel(20, 0, NULL, NULL, 0);
  kernel(-3, -3, NULL, NULL, 0);
  kernel(20, 16, (void*)a, &numerator, 7);
  PRINT(a, 20 * 16);
}
