// expect: right
// Rows are reached through a table of pointers, and two entries name the same row.
#include "case.h"

KERNEL void kernel(int n, int m, double** rows) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      rows[i][j] = rows[i][j] * 0.9 + i;
}

int main(void) {
  double *storage = random_doubles(40 * 64), *rows[40];
  for (int i = 0; i < 40; i++)
    rows[i] = storage + 64 * (i * 7 % 39);
  kernel(40, 64, rows);
  PRINT(storage, 40 * 64);
}
