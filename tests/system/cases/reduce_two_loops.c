// expect: offload
// One sum runs over a triangle under a condition on data. Either loop may run no times.
#include "case.h"

KERNEL long kernel(int n, int m, int a[][70], const int* weights, long start) {
  long sum = start;
  for (int i = 0; i < n; i++)
    for (int j = i; j < m; j++)
      if (a[i][j] > 0)
        sum -= weights[j];
  return sum;
}

int main(void) {
  void* a = random_ints(90 * 70);
  int* weights = random_ints(70);
  printf("%ld\n", kernel(90, 70, a, weights, 11));
  printf("%ld\n", kernel(0, 70, a, weights, 12));
  printf("%ld\n", kernel(90, 0, a, weights, 13));
  printf("%ld\n", kernel(1, 1, a, weights, 14));
}
