// expect: offload, fallback "assumption failed"
// A byte that counts down to 0 may pass its sign bit, and goes all the way round if it starts at 0.
#include "case.h"

KERNEL void kernel(unsigned char left, int skip, int* a) {
  int k = 0;
  do {
    if (k > skip)
      a[k] = left;
    k++;
  } while (--left);
}

int main(void) {
  int* a = random_ints(556);
  kernel(100, 3, a);
  kernel(200, 3, a + 100);
  kernel(0, 3, a + 300);
  PRINT(a, 556);
}
