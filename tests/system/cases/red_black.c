// expect: offload
// Each colour of a chequerboard is updated in place from the other.
#include "case.h"

KERNEL void kernel(int n, double a[][32]) {
  for (int colour = 0; colour < 2; colour++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < 31; j++)
        if ((i + j) % 2 == colour)
          a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
}

int main(void) {
  double* a = random_doubles(41 * 32);
  kernel(41, (void*)a);
  PRINT(a, 41 * 32);
}
