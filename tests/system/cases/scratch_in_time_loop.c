// expect: offload, max fallbacks 0
// also: min threads 40
// Temporaries in memory are private to the rows, within time steps that are not: a row, a single element, and
// an array that is only written.
#include "case.h"

float row[3], latest[3];
float scale;

KERNEL void kernel(int steps, int n, float a[][3], float b[][3]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n; i++) {
      scale = 1;
      for (int j = 0; j < 3; j++) {
        row[j] = a[i - 1][j] + a[i][j];
        scale += row[j] * row[j];
      }
      for (int j = 0; j < 3; j++)
        b[i][j] = latest[j] = row[2 - j] / scale;
    }
    for (int i = 1; i < n; i++)
      for (int j = 0; j < 3; j++)
        a[i][j] = b[i][j];
  }
}

int main(void) {
  float* a = random_floats(50 * 3);
  kernel(3, 50, (void*)a, (void*)random_floats(50 * 3));
  PRINT(a, 50 * 3);
  PRINT(row, 3);
  PRINT(latest, 3);
  printf("%a\n", scale);
}
