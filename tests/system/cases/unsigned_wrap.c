// expect: right
// A counter above 2^31 is not negative, and one that passes 2^32 starts again at 0.
#include "case.h"

KERNEL void kernel(unsigned from, unsigned to, double* a) {
  for (unsigned i = from; i != to; i++)
    a[i - from] += i;
}

int main(void) {
  double* a = random_doubles(200);
  kernel(5, 205, a);
  kernel(0x7fffffc0U, 0x80000040U, a);
  kernel(0xffffffc0U, 0x40, a);
  PRINT(a, 200);
}
