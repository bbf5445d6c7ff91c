// expect: offload
// Each pivot has a statement that runs once, then a shrinking column and a shrinking square.
#include "case.h"

KERNEL void kernel(int n, double a[n][n]) {
  for (int k = 0; k < n; k++) {
    a[k][k] += 40;
    for (int i = k + 1; i < n; i++)
      a[i][k] /= a[k][k];
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++)
        a[i][j] -= a[i][k] * a[k][j];
  }
}

int main(void) {
  double* a = random_doubles(40 * 40);
  kernel(40, (void*)a);
  PRINT(a, 40 * 40);
}
