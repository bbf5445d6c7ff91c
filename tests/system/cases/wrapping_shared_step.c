// expect: offload, fallback "assumption failed"
// Two counters have one step. The signed one cannot wrap, which says nothing about the other.
#include "case.h"

KERNEL void kernel(int n, int limit, int* a, int* b) {
  for (int i = -2000000000, j = 0; j < n; j++, i += 10000000) {
    if (i > limit)
      a[j] = 1;
    if ((int)(j * 10000000U) > 0)
      b[j] = 2;
  }
}

int main(void) {
  int *a = random_ints(500), *b = random_ints(500);
  kernel(100, -1500000000, a, b);
  kernel(400, 7, a + 100, b + 100);
  PRINT(a, 500);
  PRINT(b, 500);
}
