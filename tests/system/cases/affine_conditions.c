// expect: offload
// Conditions on the counters joined by && and ||. They keep the reads inside the array.
#include "case.h"

KERNEL void kernel(int n, int m, float out[n][m], float in[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      if (i > 0 && j > 0 && i < n - 1 && j < m - 1)
        out[i][j] = in[i - 1][j - 1] + in[i + 1][j + 1];
      else if (i == j || j == m - 1)
        out[i][j] = 0;
    }
}

int main(void) {
  float *out = random_floats(21 * 35), *in = before_a_cliff(random_floats(21 * 35), 21 * 35 * sizeof *in);
  kernel(21, 35, (void*)out, (void*)in);
  PRINT(out, 21 * 35);
}
