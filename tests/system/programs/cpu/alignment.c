// plan: wavefronts of \d+x\d+ tiles along x0 and x1
#include "shapes.h"

KERNEL void kernel(int n, int m, int score[n][m], int* x, int* y) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++) {
      int up = score[i - 1][j] - 1, left = score[i][j - 1] - 1;
      int both = score[i - 1][j - 1] + ((x[i] ^ y[j]) & 3), gap = up > left ? up : left;
      score[i][j] = both > gap ? both : gap;
    }
}

HELPER void test(int n) {
  int* score = ints(n * 601);
  kernel(n, 601, (void*)score, ints(n), ints(601));
  PRINT(score, n * 601);
}

FOR_SIZES(test, 2, 66, 203)
