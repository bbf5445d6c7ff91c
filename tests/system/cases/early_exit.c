// expect: right
// The loop stops at a value in the data, long before its bound and just before memory ends.
#include "case.h"

KERNEL int kernel(int n, int* to, const int* from) {
  for (int i = 0; i < n; i++) {
    if (from[i] == 9999)
      return i;
    to[i] = from[i];
  }
  return -1;
}

int main(void) {
  int *to = random_ints(300), *from = random_ints(200);
  from[199] = 9999;
  printf("%d\n", kernel(1000000, to, before_a_cliff(from, 200 * sizeof *from)));
  PRINT(to, 300);
}
