// expect: offload
// Scalars live within one iteration, across a branch.
#include "case.h"

KERNEL void kernel(int n, double* x, double* y) {
  double old, larger;
  for (int i = 0; i < n; i++) {
    old = x[i];
    if (old > y[i])
      larger = old;
    else
      larger = y[i] * 1.1;
    x[i] = y[i] - larger;
    y[i] = old * larger;
  }
}

int main(void) {
  double *x = random_doubles(310), *y = random_doubles(310);
  kernel(310, x, y);
  PRINT(x, 310);
  PRINT(y, 310);
}
