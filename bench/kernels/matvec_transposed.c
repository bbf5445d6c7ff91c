// y = Aᵀ x, as a sum of A's rows.
#include "harness.h"

void kernel(int n, const double a[n][n], const double x[n], double y[n]) {
  for (int j = 0; j < n; j++)
    y[j] = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[j] += a[i][j] * x[i];
}

static long n;
static Array *a, *x, *y;

static double expected(long index) {
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += at(a, i * n + index) * at(x, i);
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
