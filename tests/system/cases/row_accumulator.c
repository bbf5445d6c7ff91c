// expect: offload
// Each row sums into a scalar of its own, in order.
#include "case.h"

KERNEL void kernel(int n, int m, float* y, float a[n][m], const float* x) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++)
      sum += a[i][j] * x[j];
    y[i] = sum;
  }
}

int main(void) {
  float* y = random_floats(75);
  kernel(75, 41, y, (void*)random_floats(75 * 41), random_floats(41));
  PRINT(y, 75);
}
