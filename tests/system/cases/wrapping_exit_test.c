// expect: offload, fallback "assumption failed"
// The counter does not wrap, but the narrow copy of it that ends the loop does.
#include "case.h"

KERNEL void kernel(signed char end, int skip, int* a) {
  for (int k = 0; (signed char)k != end; k++)
    if (k > skip)
      a[k] = k;
}

int main(void) {
  int* a = random_ints(300);
  kernel(100, 3, a);
  kernel(-56, 3, a + 100);
  PRINT(a, 300);
}
