// C = A B, summed in place.
#include "harness.h"

void kernel(int n, const double a[n][n], const double b[n][n], double c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
}

static long n;
static Array *a, *b, *c;

static double expected(long index) {
  double sum = 0;
  for (long k = 0; k < n; k++)
    sum += at(a, index / n * n + k) * at(b, k * n + index % n);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {256}, .cpu = {600}, .gpu = {4096}});
  n = run.sizes[0];
  a = small_integers(input(f64, n * n));
  b = small_integers(input(f64, n * n));
  c = output(f64, n * n);
  while (next_call())
    CHOSEN(kernel)((int)n, a->data, b->data, c->data);
  return finish(c, expected);
}
