// expect: offload
// Nested conditions on data, ?: and continue. One of them protects a division from zero.
#include "case.h"

KERNEL void kernel(int n, int* quotient, int* sign, const int* x, const int* y) {
  for (int i = 0; i < n; i++) {
    sign[i] = x[i] < 0 ? -1 : x[i] > 0 ? 1 : 0;
    if (x[i] % 3 == 0)
      continue;
    if (y[i] / 100 != 0 && x[i] > -300)
      quotient[i] = x[i] / (y[i] / 100);
    else if (y[i] & 1)
      quotient[i]++;
  }
}

int main(void) {
  int *quotient = random_ints(777), *sign = random_ints(777);
  kernel(777, quotient, sign, random_ints(777), random_ints(777));
  PRINT(quotient, 777);
  PRINT(sign, 777);
}
