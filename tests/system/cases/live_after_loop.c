// expect: right
// The counter, the last value and the last match are used after the loop, which may not have run.
#include "case.h"

KERNEL void kernel(int n, int* a) {
  int i, last = -7, match = -1;
  for (i = 3; i < n; i += 2) {
    last = a[i] * 2;
    a[i] = last + 1;
    if (last > 800)
      match = i;
  }
  printf("%d %d %d\n", i, last, match);
}

int main(void) {
  int* a = random_ints(400);
  kernel(400, a);
  kernel(5, a);
  kernel(0, a);
  PRINT(a, 400);
}
