// expect: right
// 8- and 16-bit counters, with values that look negative if they are widened the wrong way.
#include "case.h"

KERNEL void kernel(unsigned char from, unsigned char to, short m, int a[256][8]) {
  for (unsigned char i = from; i != to; i++)
    for (short j = 0; j < m; j++)
      a[i][j] += i * j + (signed char)i;
}

int main(void) {
  int* a = random_ints(256 * 8);
  kernel(0, 100, 8, (void*)a);
  kernel(100, 250, 7, (void*)a);
  kernel(200, 60, 5, (void*)a);
  PRINT(a, 256 * 8);
}
