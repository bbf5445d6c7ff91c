// expect: offload
// Counters and subscripts below zero, where C's division and the polyhedral floor disagree.
#include "case.h"

KERNEL void kernel(int from, int to, int* a, const int* b) {
  for (int i = from; i <= to; i++)
    a[i] = b[i / 4] - b[i % 5] + (i >> 1);
}

int main(void) {
  int *a = random_ints(400), *b = random_ints(400);
  kernel(-171, 150, a + 200, b + 200);
  kernel(-190, -33, a + 200, b + 200);
  PRINT(a, 400);
}
