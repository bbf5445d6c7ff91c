// expect: offload
// Much arithmetic on little data. The loops are in the order that suits a CPU.
#include "timing.h"

void kernel(long n, float a[n][n], float b[n][n], float c[n][n]) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++)
        c[i][j] += a[i][k] * b[k][j];
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 2048);
  void *a = new_floats(n * n), *b = new_floats(n * n), *c = new_floats(n * n);
  for (int call = 0; call < calls; call++) {
    const double start = now();
    kernel(n, a, b, c);
    print_time_since(start);
  }
  print_hash(c, n * n);
}
