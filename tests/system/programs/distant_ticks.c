// Each side of the comparison fits 64 bits. Their difference, which is the last index, does not.
#include "../cases/case.h"

#define TICKS 4294967295L

KERNEL void kernel(int n, int now, int deadline, double* a) {
  for (int i = 0; i < n; i++)
    if (now * TICKS + i < deadline * TICKS + 50)
      a[i] += i;
}

int main(void) {
  double* a = random_doubles(100);
  kernel(100, 7, 7, a);
  kernel(100, -2000000000, 2000000000, a);
  kernel(100, 2000000000, -2000000000, a);
  PRINT(a, 100);
}
