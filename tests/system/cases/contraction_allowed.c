// expect: offload
// The source lets the device fuse. The inputs are whole numbers, so fusing changes nothing.
#include "case.h"

KERNEL void kernel(int n, double* out, const int* x) {
#pragma STDC FP_CONTRACT ON
  for (int i = 0; i < n; i++)
    out[i] = (double)x[i] * x[i + 1] + x[i + 2];
}

int main(void) {
  double* out = random_doubles(300);
  kernel(300, out, random_ints(302));
  PRINT(out, 300);
}
