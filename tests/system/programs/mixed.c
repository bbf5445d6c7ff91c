// The GPU lacks long double, so it can take only the second loop. The CPU route can take both.
#include "../cases/case.h"

enum { n = 300 };

KERNEL void kernel(int rows, double a[][n], double b[][n]) {
  for (int i = 0; i < rows; i++) // wide
    for (int j = 0; j < n; j++)
      a[i][j] = (double)((long double)a[i][j] * a[i][j] + 1);
  for (int i = 0; i < rows; i++) // plain
    for (int j = 0; j < n; j++)
      b[i][j] = b[i][j] * 3 + a[i][j];
}

int main(void) {
  double* a = random_doubles(n * n);
  double* b = random_doubles(n * n);
  kernel(n, (void*)a, (void*)b);
  PRINT(a, n * n);
  PRINT(b, n * n);
  return 0;
}
