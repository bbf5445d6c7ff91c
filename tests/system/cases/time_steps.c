// expect: offload, max launches 24, max bytes to device 11552, max bytes to host 11552
// Twelve steps, and each array crosses once in each direction.
#include "case.h"

KERNEL void kernel(int steps, int n, float now[n][n], float next[n][n]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        next[i][j] = 0.25F * (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        now[i][j] = next[i][j] + (float)t;
  }
}

int main(void) {
  float *now = random_floats(38 * 38), *next = random_floats(38 * 38);
  kernel(12, 38, (void*)now, (void*)next);
  PRINT(now, 38 * 38);
  PRINT(next, 38 * 38);
}
