// expect: right
// The same at 64 bits, where the guard has no wider type to compute in.
#include "case.h"
#include <limits.h>

KERNEL void kernel(long from, long to, long* a) {
  for (long i = from; i < to; i++)
    a[i - from] ^= i;
}

int main(void) {
  long* a = random_bytes(300 * sizeof *a);
  kernel(-100, 200, a);
  kernel(LONG_MAX - 300, LONG_MAX, a);
  kernel(LONG_MIN, LONG_MIN + 299, a);
  kernel(LONG_MAX, LONG_MIN, NULL);
  PRINT(a, 300);
}
