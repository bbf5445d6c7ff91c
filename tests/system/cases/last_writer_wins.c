// expect: offload
// Many iterations write each element, and none reads it.
#include "case.h"

KERNEL void kernel(int n, int m, int* diagonal) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      diagonal[i + j] = i * 1000 + j;
}

int main(void) {
  int* diagonal = random_ints(120);
  kernel(50, 70, diagonal);
  PRINT(diagonal, 120);
}
