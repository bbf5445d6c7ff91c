// plan: vectors along x1\n +keep A\d+ .* in a register
#include "shapes.h"

KERNEL void kernel(int n, float out[n][n], float in[n + 2][n + 2], float w[3][3]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int u = 0; u < 3; u++)
        for (int v = 0; v < 3; v++)
          sum += w[u][v] * in[i + u][j + v];
      out[i][j] = sum;
    }
}

HELPER void test(int n) {
  float* out = floats(n * n);
  kernel(n, (void*)out, floats((n + 2) * (n + 2)), floats(9));
  PRINT(out, n * n);
}

FOR_SIZES(test, 1, 9, 83)
