// expect: offload
// Statements before, between and after inner loops, which may each be empty.
#include "case.h"

KERNEL void kernel(int n, int m, int p, double* first, double* last, double a[][24]) {
  for (int i = 0; i < n; i++) {
    first[i] = a[i][0];
    for (int j = 0; j < m; j++)
      a[i][j] -= first[i];
    last[i] = first[i] * a[i][3];
    for (int j = 1; j < p; j++)
      a[i][j] += a[i][j - 1];
    last[i] += a[i][23];
  }
}

int main(void) {
  double *first = random_doubles(70), *last = random_doubles(70), *a = random_doubles(70 * 24);
  kernel(70, 24, 24, first, last, (void*)a);
  kernel(69, 0, 9, first, last, (void*)a);
  kernel(68, 5, -4, first, last, (void*)a);
  PRINT(first, 70);
  PRINT(last, 70);
  PRINT(a, 70 * 24);
}
