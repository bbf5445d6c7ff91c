// expect: offload, max fallbacks 0, max launches 2, min threads 460
// One loop clears all n * m elements, and the next nest takes them as rows.
#include "case.h"

KERNEL void kernel(int n, int m, double* a, const double* b) {
  for (int i = 0; i < n * m; i++)
    a[i] = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += b[j] * i;
}

int main(void) {
  double* a = random_doubles(500);
  kernel(20, 23, a, random_doubles(23));
  PRINT(a, 500);
}
