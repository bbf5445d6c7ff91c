// Only the second function divides.
#include "../cases/case.h"

KERNEL void kernel(int n, double* a) {
  for (int i = 0; i < n; i++)
    a[i] += 1;
}

KERNEL void divide(int n, double* a) {
  for (int i = 0; i < n; i++)
    a[i] = 3 / a[i];
}

int main(void) {
  double* a = random_doubles(100);
  kernel(100, a);
  divide(100, a);
  PRINT(a, 100);
}
