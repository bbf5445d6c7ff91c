// expect: offload
// The first loop overwrites the middle; the second also reads both ends, which it did not write.
#include "case.h"

KERNEL void kernel(int n, int from, int to, float* a, float* out) {
  for (int i = from; i < to; i++)
    a[i] = (float)i;
  for (int i = 0; i < n; i++)
    out[i] = a[n - 1 - i];
}

int main(void) {
  float *a = random_floats(400), *out = random_floats(400);
  kernel(400, 100, 300, a, out);
  PRINT(out, 400);
  kernel(200, 250, 400, a, out);
  kernel(300, 50, 20, a, out);
  PRINT(a, 400);
  PRINT(out, 400);
}
