// expect: offload, max launches 400, max fallbacks 0
// also: min threads 1000
// Row k and column k change in the middle of each step, so the points before and after them see different
// values. As wavefronts, the steps would need over 3,000 launches.
#include "case.h"

KERNEL void kernel(int n, double a[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        a[i][j] = (a[i][j] + a[i][k] - a[k][j]) / 3 + 0.25;
}

int main(void) {
  double* a = random_doubles(40 * 40);
  kernel(40, (void*)a);
  PRINT(a, 40 * 40);
}
