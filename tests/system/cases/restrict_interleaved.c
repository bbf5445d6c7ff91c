// expect: right
// The two arrays share no byte, as restrict promises, yet each lies in the other's gaps.
#include "case.h"

KERNEL void kernel(int n, float* restrict even, float* restrict odd) {
  for (int i = 0; i < n; i++) {
    even[2 * i] += 1;
    odd[2 * i] *= 3;
  }
}

int main(void) {
  float* both = random_floats(800);
  kernel(400, both, both + 1);
  PRINT(both, 800);
}
