// Nests for the user's own choices and schedules. The tests name its lines.
#include <stdio.h>

enum { size = 70 };
static double left[size][size], right[size][size], result[size][size];

void product(int n, double a[n][n], double b[n][n], double c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
}

void relay(int n, double from[n][n], double between[n][n], double to[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      between[i][j] = from[i][j] + 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i][j] = between[j][i] / 2;
}

void sweep(int n, double grid[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      grid[i][j] = (grid[i - 1][j] + grid[i][j - 1]) / 2;
}

static void show(double matrix[size][size]) {
  for (int i = 0; i < size * size; i++)
    printf("%a\n", matrix[i / size][i % size]);
}

int main(void) {
  for (int i = 0; i < size * size; i++) {
    left[i / size][i % size] = i % 17;
    right[i / size][i % size] = printf("%s", "") + i % 13;
  }
  product(size, left, right, result);
  relay(size, result, left, right);
  sweep(size, right);
  show(right);
  return 0;
}
