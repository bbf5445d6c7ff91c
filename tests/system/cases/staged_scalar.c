// expect: offload
// One barrier under a test on the tile, after which the threads at the edges take other paths.
#include "case.h"

static int level[1];
static float picture[70][75];

KERNEL void kernel(void) {
  for (int y = 0; y < 70; y++)
    for (int x = 0; x < 75; x++)
      picture[y][x] += (float)(level[0] * y + x);
}

int main(void) {
  level[0] = (int)(random_bits() % 9);
  kernel();
  print_bytes("picture", picture, sizeof picture);
}
