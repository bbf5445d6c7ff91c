// expect: offload
// Many launches for one transfer each way.
#include "timing.h"

void kernel(long n, long steps, float a[n][n], float b[n][n]) {
  for (long step = 0; step < steps; step++) {
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) * 0.25F;
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]) * 0.25F;
  }
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 2048);
  void *a = new_floats(n * n), *b = new_floats(n * n);
  for (int call = 0; call < calls; call++) {
    const double start = now();
    kernel(n, n / 16, a, b);
    print_time_since(start);
  }
  print_hash(a, n * n);
}
