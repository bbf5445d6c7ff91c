// expect: offload
// Counters that end at the limits of their type, so that one more step, or a rounded-up block, overflows.
#include "case.h"
#include <limits.h>

KERNEL void kernel(int from, int to, int* a) {
  for (int i = from; i < to; i++)
    a[(long)i - from] ^= i;
}

int main(void) {
  int* a = random_ints(300);
  kernel(-100, 200, a);
  kernel(INT_MAX - 300, INT_MAX, a);
  kernel(INT_MIN, INT_MIN + 299, a);
  kernel(INT_MAX, INT_MIN, NULL);
  PRINT(a, 300);
}
