// expect: offload
// also: min regions 2
// A call splits the function into two regions, and changes data between them.
#include "case.h"

KERNEL void kernel(int n, int* a, int* b) {
  for (int i = 0; i < n; i++)
    b[i] = a[i] * 2;
  a[17] = printf("between: %d\n", b[n - 1]);
  for (int i = 0; i < n; i++)
    a[i] += b[n - 1 - i];
}

int main(void) {
  int *a = random_ints(280), *b = random_ints(280);
  kernel(280, a, b);
  PRINT(a, 280);
  PRINT(b, 280);
}
