// expect: offload
// A symmetric update of one triangle. The other triangle lies inside the same box and must not change.
#include "case.h"

KERNEL void kernel(int n, int m, double c[n][n], double a[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++)
      for (int k = 0; k < m; k++)
        c[i][j] += a[i][k] * a[j][k];
}

int main(void) {
  double* c = random_doubles(43 * 43);
  kernel(43, 6, (void*)c, (void*)random_doubles(43 * 6));
  PRINT(c, 43 * 43);
}
