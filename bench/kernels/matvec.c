// y = A x.
#include "harness.h"

void kernel(int n, const double a[n][n], const double x[n], double y[n]) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i][j] * x[j];
    y[i] = sum;
  }
}

static long n;
static Array *a, *x, *y;

static double expected(long index) {
  double sum = 0;
  for (long j = 0; j < n; j++)
    sum += at(a, index * n + j) * at(x, j);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {1024}, .cpu = {4000}, .gpu = {12288}, .is_memory_bound = true});
  n = run.sizes[0];
  a = small_integers(input(f64, n * n));
  x = small_integers(input(f64, n));
  y = output(f64, n);
  while (next_call())
    CHOSEN(kernel)((int)n, a->data, x->data, y->data);
  return finish(y, expected);
}
