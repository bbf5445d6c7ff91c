// expect: offload, max launches 1
// More parallel loops than a grid has dimensions.
#include "case.h"

KERNEL void kernel(int p, int q, int r, int s, int a[p][q][r][s], int b[s][r][q][p]) {
  for (int i = 0; i < p; i++)
    for (int j = 0; j < q; j++)
      for (int k = 0; k < r; k++)
        for (int l = 0; l < s; l++)
          a[i][j][k][l] = b[l][k][j][i] + i - 2 * j + 3 * k - 5 * l;
}

int main(void) {
  int *a = random_ints(3 * 5 * 7 * 11), *b = random_ints(3 * 5 * 7 * 11);
  kernel(3, 5, 7, 11, (void*)a, (void*)b);
  PRINT(a, 3 * 5 * 7 * 11);
}
