// expect: offload
// The source is already tiled, with partial tiles at the edges.
#include "case.h"

KERNEL void kernel(int n, float to[n][n], float from[n][n]) {
  for (int ii = 0; ii < n; ii += 8)
    for (int jj = 0; jj < n; jj += 8)
      for (int i = ii; i < ii + 8 && i < n; i++)
        for (int j = jj; j < jj + 8 && j < n; j++)
          to[j][i] = from[i][j];
}

int main(void) {
  float* to = random_floats(53 * 53);
  kernel(53, (void*)to, (void*)random_floats(53 * 53));
  PRINT(to, 53 * 53);
}
