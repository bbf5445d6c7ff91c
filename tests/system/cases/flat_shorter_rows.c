// expect: offload, max fallbacks 0, max launches 3, min threads 378
// The output's rows are m - 2 long, and the input's m.
#include "case.h"

KERNEL void kernel(int n, int m, double* out, const double* in, const double* weights) {
  for (int i = 0; i < n - 2; i++)
    for (int j = 0; j < m - 2; j++) {
      double sum = 0;
      for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
          sum += in[(i + y) * m + j + x] * weights[y * 3 + x];
      out[i * (m - 2) + j] = sum;
    }
}

int main(void) {
  double* out = random_doubles(18 * 21);
  kernel(20, 23, out, random_doubles(20 * 23), random_doubles(9));
  PRINT(out, 18 * 21);
}
