// expect: offload, max fallbacks 0
// The loop leads straight to a call that never returns.
#include "case.h"

KERNEL void kernel(double* a) {
  for (int i = 0; i < 100; i++)
    a[i] += i;
  PRINT(a, 100);
  exit(0);
}

int main(void) {
  kernel(random_doubles(100));
}
