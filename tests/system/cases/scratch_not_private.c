// expect: offload
// These only look like scratch: one keeps an element from the row before, and one is not always written.
#include "case.h"

KERNEL void kernel(int n, int m, float a[n][m], float b[n][m], float* carried, float* stale) {
  for (int i = 0; i < n; i++) {
    for (int j = 1; j < m; j++)
      carried[j] = a[i][j];
    for (int j = 0; j < m; j++)
      a[i][j] = carried[m - 1 - j];
    carried[0] = a[i][1];
  }
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      if (b[i][j] > 0)
        stale[j] = b[i][j];
    for (int j = 0; j < m; j++)
      b[i][j] = stale[m - 1 - j];
  }
}

int main(void) {
  float *a = random_floats(6 * 40), *b = random_floats(6 * 40);
  float *carried = random_floats(40), *stale = random_floats(40);
  kernel(6, 40, (void*)a, (void*)b, carried, stale);
  PRINT(a, 6 * 40);
  PRINT(b, 6 * 40);
  PRINT(carried, 40);
  PRINT(stale, 40);
}
