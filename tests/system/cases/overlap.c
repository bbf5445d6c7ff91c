// expect: offload, fallback "arrays overlap"
// Arrays that touch, that share one element, that share a few bytes, and that trail each other.
#include "case.h"

KERNEL void kernel(int n, int* to, const int* from) {
  for (int i = 0; i < n; i++)
    to[i] = from[i] / 2 + i;
}

int main(void) {
  int* a = random_ints(1000);
  kernel(500, a, a + 500);
  kernel(500, a + 499, a);
  PRINT(a, 1000);
  kernel(500, a, a + 499);
  kernel(900, a + 1, a);
  PRINT(a, 1000);
  kernel(900, a, a + 1);
  kernel(900, a, a);
  PRINT(a, 1000);
}
