// expect: right
// The module defines a function with a math library's name, and the loop must call that one.
#include "case.h"

__attribute__((noinline)) static double cbrt(double x) {
  return x + 100;
}

KERNEL void kernel(int n, double* a) {
  for (int i = 0; i < n; i++)
    a[i] = cbrt(a[i]);
}

int main(void) {
  double* a = random_doubles(100);
  kernel(100, a);
  PRINT(a, 100);
}
