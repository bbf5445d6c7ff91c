// expect: offload, max launches 2
// also: min threads 1000
// The sum over k stays inside a thread, and in order.
#include "case.h"

KERNEL void kernel(int n, int m, int p, float beta, float c[n][m], float a[n][p], float b[p][m]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      c[i][j] *= beta;
    for (int k = 0; k < p; k++)
      for (int j = 0; j < m; j++)
        c[i][j] += a[i][k] * b[k][j];
  }
}

int main(void) {
  float *c = random_floats(37 * 45), *a = random_floats(37 * 19), *b = random_floats(19 * 45);
  kernel(37, 45, 19, 0.7F, (void*)c, (void*)a, (void*)b);
  PRINT(c, 37 * 45);
}
