// expect: right
// Addresses are data here, and they must be the caller's, not the device's.
#include "case.h"

KERNEL void kernel(int n, double** rows, uintptr_t* numbers, char* is_mark, double* matrix,
                   const double* mark) {
  for (int i = 0; i < n; i++) {
    matrix[4 * i] = i;
    rows[i] = &matrix[4 * i];
    numbers[i] = (uintptr_t)&matrix[4 * i + 1];
    is_mark[i] = (char)(&matrix[4 * i] == mark);
  }
}

int main(void) {
  double *matrix = random_doubles(400), *rows[100];
  uintptr_t numbers[100];
  char is_mark[100];
  kernel(100, rows, numbers, is_mark, matrix, matrix + 44);
  for (int i = 0; i < 100; i++)
    printf("%td %td %d\n", rows[i] - matrix, (double*)numbers[i] - matrix, is_mark[i]);
  PRINT(matrix, 400);
}
