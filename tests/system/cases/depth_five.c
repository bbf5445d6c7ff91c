// expect: offload, max launches 2
// A convolution over several planes: three parallel loops around two sequential ones.
#include "case.h"

KERNEL void kernel(int planes, int n, int m, float out[][16][20], float in[][18][22], float weights[][3][3]) {
  for (int p = 0; p < planes; p++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < m; x++) {
        out[p][y][x] = 0;
        for (int dy = 0; dy < 3; dy++)
          for (int dx = 0; dx < 3; dx++)
            out[p][y][x] += weights[p][dy][dx] * in[p][y + dy][x + dx];
      }
}

int main(void) {
  float* out = random_floats(4 * 16 * 20);
  kernel(4, 15, 19, (void*)out, (void*)random_floats(4 * 18 * 22), (void*)random_floats(4 * 9));
  PRINT(out, 4 * 16 * 20);
}
