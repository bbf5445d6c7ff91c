// plan: tiles of 64 along x\d\n +tiles of 64 along x\d
#include "shapes.h"

KERNEL void kernel(int n, int m, float a[m][n], float b[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[j][i] = b[i][j];
}

HELPER void test(int n) {
  float *a = floats(n * 131), *b = floats(n * 131);
  kernel(n, 131, (void*)a, (void*)b);
  PRINT(a, n * 131);
}

FOR_SIZES(test, 3, 64, 203)
