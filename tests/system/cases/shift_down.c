// expect: right
// Each element is read before the next iteration overwrites it.
#include "case.h"

KERNEL void kernel(int n, int* a) {
  for (int i = 0; i < n - 1; i++)
    a[i] = a[i + 1];
}

int main(void) {
  int* a = random_ints(2000);
  kernel(2000, a);
  PRINT(a, 2000);
}
