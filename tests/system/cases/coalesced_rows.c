// expect: offload
// also: max global load sectors 1280, max global store sectors 1280
// Each array is 1,024 sectors. Threads that ran down the columns would touch eight times as many.
#include "case.h"

KERNEL void kernel(int n, int m, float to[n][m], float from[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      to[i][j] = from[i][j] * 2;
}

int main(void) {
  float* to = random_floats(64 * 128);
  kernel(64, 128, (void*)to, (void*)random_floats(64 * 128));
  PRINT(to, 64 * 128);
}
