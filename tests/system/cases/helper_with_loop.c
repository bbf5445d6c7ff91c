// expect: offload
// The inner loop is in another function, and is sequential there.
#include "case.h"

static void running_sum(int m, double* row) {
  for (int j = 1; j < m; j++)
    row[j] += row[j - 1];
}

KERNEL void kernel(int n, int m, double a[][20]) {
  for (int i = 0; i < n; i++)
    running_sum(m, a[i]);
}

int main(void) {
  double* a = random_doubles(90 * 20);
  kernel(90, 19, (void*)a);
  PRINT(a, 90 * 20);
}
