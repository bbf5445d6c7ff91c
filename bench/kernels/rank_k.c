// C += A Aᵀ, in the lower triangle.
#include "harness.h"

void kernel(int n, int rank, const double a[n][rank], double c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < rank; k++)
        c[i][j] += a[i][k] * a[j][k];
}

static long n, rank;
static Array *a, *c;

static double expected(long index) {
  const long i = index / n, j = index % n;
  double sum = at(c, index);
  for (long k = 0; j <= i && k < rank; k++)
    sum += at(a, i * rank + k) * at(a, j * rank + k);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {96, 64}, .cpu = {900, 500}, .gpu = {4096, 2048}});
  n = run.sizes[0];
  rank = run.sizes[1];
  a = small_integers(input(f64, n * rank));
  c = small_integers(updated(f64, n * n));
  while (next_call())
    CHOSEN(kernel)((int)n, (int)rank, a->data, c->data);
  return finish(c, expected);
}
