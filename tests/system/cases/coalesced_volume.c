// expect: offload
// also: max global load sectors 1280, max global store sectors 1280
// Fixed-size arrays, with the contiguous subscript in the middle loop.
#include "case.h"

KERNEL void kernel(float to[8][16][64], float from[8][16][64]) {
  for (int j = 0; j < 16; j++)
    for (int k = 0; k < 64; k++)
      for (int i = 0; i < 8; i++)
        to[i][j][k] = from[i][j][k] * 2;
}

int main(void) {
  float* to = random_floats(8 * 16 * 64);
  kernel((void*)to, (void*)random_floats(8 * 16 * 64));
  PRINT(to, 8 * 16 * 64);
}
