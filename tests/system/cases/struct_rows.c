// expect: offload, max fallbacks 0, max launches 2, min threads 460
// A variable-length array of structs, of which one field stays as it is.
#include "case.h"

struct Pixel {
  float red, green, blue;
};

KERNEL void kernel(int n, int m, struct Pixel image[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      image[i][j].red += image[i][j].green;
      image[i][j].blue *= 0.375F;
    }
}

int main(void) {
  float* image = random_floats(20 * 23 * 3);
  kernel(20, 23, (void*)image);
  PRINT(image, 20 * 23 * 3);
}
