// expect: offload, max launches 3
// also: min threads 130
// Each iteration has its own small array, so threads must not share it.
#include "case.h"

KERNEL void kernel(int n, float a[][5]) {
  for (int i = 0; i < n; i++) {
    float row[5];
    for (int j = 0; j < 5; j++)
      row[j] = a[i][j] * (float)(j + 1);
    for (int j = 0; j < 5; j++)
      a[i][j] = row[4 - j] - row[j];
  }
}

int main(void) {
  float* a = random_floats(130 * 5);
  kernel(130, (void*)a);
  PRINT(a, 130 * 5);
}
