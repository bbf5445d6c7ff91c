// x · y, in any order.
#include "harness.h"

void kernel(long n, const double x[n], const double y[n], double* product) {
#pragma clang fp reassociate(on)
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += x[i] * y[i];
  *product = sum;
}

static long n;
static Array *x, *y, *product;

static double expected(long index) {
  (void)index;
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += at(x, i) * at(y, i);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {1 << 17}, .cpu = {8000000}, .gpu = {1 << 26}, .is_memory_bound = true});
  n = run.sizes[0];
  x = small_integers(input(f64, n));
  y = small_integers(input(f64, n));
  product = output(f64, 1);
  while (next_call())
    CHOSEN(kernel)(n, x->data, y->data, product->data);
  return finish(product, expected);
}
