// The shortest routes of two legs: a matrix product in which min adds and + multiplies.
#include "harness.h"

void kernel(int n, const int a[n][n], const int b[n][n], int c[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int best = INT32_MAX;
      for (int k = 0; k < n; k++) {
        const int length = a[i][k] + b[k][j];
        best = length < best ? length : best;
      }
      c[i][j] = best;
    }
}

static long n;
static Array *a, *b, *c;

static double expected(long index) {
  double best = INFINITY;
  for (long k = 0; k < n; k++)
    best = fmin(best, at(a, index / n * n + k) + at(b, k * n + index % n));
  return best;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {96}, .cpu = {600}, .gpu = {4096}});
  n = run.sizes[0];
  a = uniform(input(i32, n * n), 0, 1e6);
  b = uniform(input(i32, n * n), 0, 1e6);
  c = output(i32, n * n);
  while (next_call())
    CHOSEN(kernel)((int)n, a->data, b->data, c->data);
  return finish(c, expected);
}
