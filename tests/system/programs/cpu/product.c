// plan: threads along x0 and x1
// plan: product S\d: rows x., columns x., depth x2
// Every operand is transposed, and the sum is a scalar.
#include "shapes.h"

KERNEL void kernel(int n, int m, int p, float alpha, float c[m][n], float a[p][n], float b[m][p]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float sum = c[j][i] * 0.5F;
      for (int k = 0; k < p; k++)
        sum += alpha * a[k][i] * b[j][k];
      c[j][i] = sum;
    }
}

HELPER void test(int n) {
  int m = n < 100 ? 531 - n : 29, p = n == 7 ? 300 : 19;
  float *c = floats(n * m), *a = floats(p * n), *b = floats(m * p);
  kernel(n, m, p, 0.7F, (void*)c, (void*)a, (void*)b);
  PRINT(c, n * m);
}

FOR_SIZES(test, 1, 7, 67, 1001)
