// expect: right
// The inner bound divides by an argument, which is zero only when the outer loop is empty.
#include "case.h"

KERNEL void kernel(int n, int total, int parts, int a[][64]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < total / parts; j++)
      a[i][j] += j;
}

int main(void) {
  int* a = random_ints(8 * 64);
  kernel(8, 190, 3, (void*)a);
  kernel(0, 190, 0, NULL);
  kernel(0, INT32_MIN, -1, NULL);
  PRINT(a, 8 * 64);
}
