// expect: offload, max fallbacks 0, max launches 1, min threads 460
// A border makes the rows m + 2 long. With long counters, nothing keeps that sum in one piece.
#include "case.h"

KERNEL void kernel(long n, long m, double* out, const double* in) {
  for (long i = 1; i <= n; i++)
    for (long j = 1; j <= m; j++) {
      long x = i * (m + 2) + j;
      out[x] = in[x - (m + 2)] + in[x + (m + 2)] + in[x + 1];
    }
}

int main(void) {
  double* out = random_doubles(22 * 25);
  kernel(20, 23, out, random_doubles(22 * 25));
  PRINT(out, 22 * 25);
}
