// B = Aᵀ.
#include "harness.h"

void kernel(int n, const double a[n][n], double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[i][j] = a[j][i];
}

static long n;
static Array *a, *b;

static double expected(long index) {
  return at(a, index % n * n + index / n);
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {1024}, .cpu = {3000}, .gpu = {8192}, .is_memory_bound = true});
  n = run.sizes[0];
  a = uniform(input(f64, n * n), -1, 1);
  b = output(f64, n * n);
  while (next_call())
    CHOSEN(kernel)((int)n, a->data, b->data);
  return finish(b, expected);
}
