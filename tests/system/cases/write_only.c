// expect: offload, max launches 1, max bytes to device 0, max bytes to host 9600
// An array that is fully overwritten is not sent.
#include "case.h"

KERNEL void kernel(int n, int m, double a[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] = 1.0 / (i + j + 1);
}

int main(void) {
  double* a = random_doubles(30 * 40);
  kernel(30, 40, (void*)a);
  PRINT(a, 30 * 40);
}
