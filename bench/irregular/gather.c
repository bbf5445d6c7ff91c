// y = x[index], with random indices.
#include "../kernels/harness.h"

void kernel(int n, const int* index, const double* x, double* y) {
  for (int i = 0; i < n; i++)
    y[i] = x[index[i]];
}

static Array *indices, *x, *y;

static double expected(long i) {
  return at(x, (long)at(indices, i));
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {65536}, .cpu = {4000000}, .gpu = {64000000}});
  const long n = run.sizes[0];
  indices = uniform(input(i32, n), 0, (double)n);
  x = small_integers(input(f64, n));
  y = output(f64, n);
  while (next_call())
    CHOSEN(kernel)((int)n, indices->data, x->data, y->data);
  return finish(y, expected);
}
