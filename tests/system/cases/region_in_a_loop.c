// expect: offload
// The loop around the region is not affine, and swaps the arrays on each pass.
#include "case.h"

KERNEL void kernel(int n, double* from, double* to) {
  for (int step = 1; step < 20; step *= 2) {
    for (int i = step; i < n; i++)
      to[i] = from[i] + from[i - step];
    printf("%a\n", to[n - 1]);
    double* old = from;
    from = to;
    to = old;
  }
}

int main(void) {
  double *a = random_doubles(200), *b = random_doubles(200);
  kernel(200, a, b);
  PRINT(a, 200);
  PRINT(b, 200);
}
