// expect: right
// The loop reads a triangle, and the far corner of its box is past the end of memory.
#include "case.h"

KERNEL void kernel(int n, double* out, double in[][64]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n - i; j++)
      out[i] += in[i][j];
}

int main(void) {
  long count = 63 * 64 + 1;
  double* out = random_doubles(64);
  kernel(64, out, before_a_cliff(random_doubles(count), count * (long)sizeof *out));
  PRINT(out, 64);
}
