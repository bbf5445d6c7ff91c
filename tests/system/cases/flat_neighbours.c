// expect: offload, max fallbacks 0, max launches 1, min threads 378
// The rows above and below are reached from one flat index.
#include "case.h"

KERNEL void kernel(int n, int m, double* out, const double* in) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++) {
      int x = i * m + j;
      out[x] = in[x - m] + in[x + m] + in[x - 1] + in[x + 1];
    }
}

int main(void) {
  double* out = random_doubles(20 * 23);
  kernel(20, 23, out, random_doubles(20 * 23));
  PRINT(out, 20 * 23);
}
