// C = A B, with each sum in a scalar.
#include "harness.h"

void kernel(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum;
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
  start(argc, argv, (Benchmark){.simulator = {128}, .cpu = {600}, .gpu = {4096}});
  n = run.sizes[0];
  a = small_integers(input(f32, n * n));
  b = small_integers(input(f32, n * n));
  c = output(f32, n * n);
  while (next_call())
    CHOSEN(kernel)((int)n, a->data, b->data, c->data);
  return finish(c, expected);
}
