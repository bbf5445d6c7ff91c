// The time loop is in one function, and the parallel loop in another.
#include "../cases/case.h"

KERNEL void kernel(int n, double* to, const double* from) {
  for (int i = 1; i < n - 1; i++)
    to[i] = (from[i - 1] + from[i + 1]) / 2;
}

KERNEL void simulate(int steps, int n, double* a, double* b) {
  for (int step = 0; step < steps; step++) {
    kernel(n, b, a);
    kernel(n, a, b);
  }
}

int main(void) {
  double* a = random_doubles(100);
  simulate(5, 100, a, random_doubles(100));
  PRINT(a, 100);
}
