// expect: right
// Subscripts from data: a gather that reaches below its base, and a histogram whose updates collide.
#include "case.h"

KERNEL void kernel(int n, float* out, float* bins, const float* table, const int* index) {
  for (int i = 0; i < n; i++)
    out[i] = table[index[i]];
  for (int i = 0; i < n; i++)
    bins[index[i] & 15] += out[i];
}

int main(void) {
  float *out = random_floats(600), *bins = random_floats(16);
  kernel(600, out, bins, random_floats(1001) + 500, random_ints(600));
  PRINT(out, 600);
  PRINT(bins, 16);
}
