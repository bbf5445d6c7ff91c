// expect: offload
// also: max global load sectors 1280, max global store sectors 1280
// The source's inner loop runs down the columns, but consecutive threads must still run along the rows.
#include "case.h"

KERNEL void kernel(int n, int m, float to[n][m], float from[n][m]) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++)
      to[i][j] = from[i][j] * 2;
}

int main(void) {
  float* to = random_floats(64 * 128);
  kernel(64, 128, (void*)to, (void*)random_floats(64 * 128));
  PRINT(to, 64 * 128);
}
