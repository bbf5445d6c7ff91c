// expect: offload, max fallbacks 0, max launches 1, min threads 460
// No product names the row: a pointer steps by the pitch.
#include "case.h"

KERNEL void kernel(int n, int m, int pitch, float* row) {
  for (int i = 0; i < n; i++, row += pitch)
    for (int j = 0; j < m; j++)
      row[j] = row[j] * 0.375F + (float)i;
}

int main(void) {
  float* image = random_floats(20 * 30);
  kernel(20, 23, 30, image);
  PRINT(image, 20 * 30);
}
