// expect: right
// A ring buffer: parallel up to one lap, and not beyond.
#include "case.h"

KERNEL void kernel(int n, int head, float* ring, const float* in) {
  for (int i = 0; i < n; i++)
    ring[(head + i) & 127] = ring[(head + i) & 127] * 0.5F + in[i];
}

int main(void) {
  float *ring = random_floats(128), *in = random_floats(500);
  kernel(100, 3, ring, in);
  kernel(128, 77, ring, in);
  kernel(500, 120, ring, in);
  PRINT(ring, 128);
}
