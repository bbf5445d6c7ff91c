// Merging a pair's accesses into one wide load or store would move them past the one that `channel` picks.
// plan: vectors along x0
#include "shapes.h"

KERNEL void kernel(int n, int channel, double pairs[n][2], int counts[n][2], double* x, int* y) {
  for (int i = 0; i < n; i++) {
    pairs[i][0] = x[i];
    pairs[i][1] = pairs[i][channel] * 2 + 1;
  }
  for (int i = 0; i < n; i++) {
    int first = counts[i][0];
    counts[i][channel] = y[i];
    y[i] = first + 3 * counts[i][1];
  }
}

HELPER void test(int n) {
  double* pairs = doubles(2 * n);
  int* y = ints(n);
  kernel(n, n % 2, (void*)pairs, ints(2 * n), doubles(n), y);
  PRINT(pairs, 2 * n);
  PRINT(y, n);
}

FOR_SIZES(test, 1, 2000, 2001)
