// expect: offload, max launches 4, max fallbacks 0
// Each row uses less of the scratch than the one before, so every element has another last writer. The rest
// of the scratch cannot be written at all.
#include "case.h"

KERNEL void kernel(int n, double a[n][n], double* scratch) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n - i; j++)
      scratch[j] = a[i][j] * 3;
    for (int j = 0; j < n - i; j++)
      a[i][j] = scratch[n - i - 1 - j] - scratch[0];
  }
}

int main(void) {
  double* a = random_doubles(70 * 70);
  double* scratch = before_a_cliff(random_doubles(70), 70 * sizeof(double));
  kernel(70, (void*)a, scratch);
  PRINT(a, 70 * 70);
  PRINT(scratch, 70);
}
