// The 64-bit sum of 32-bit integers.
#include "harness.h"

void kernel(long n, const int x[n], long* total) {
  long sum = 0;
  for (long i = 0; i < n; i++)
    sum += x[i];
  *total = sum;
}

static long n;
static Array *x, *total;

static double expected(long index) {
  (void)index;
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += at(x, i);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {1 << 18}, .cpu = {20000000}, .gpu = {1 << 28}, .is_memory_bound = true});
  n = run.sizes[0];
  x = uniform(input(i32, n), -1e6, 2e6);
  total = output(i64, 1);
  while (next_call())
    CHOSEN(kernel)(n, x->data, total->data);
  return finish(total, expected);
}
