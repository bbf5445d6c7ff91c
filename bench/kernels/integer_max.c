// The largest of many integers.
#include "harness.h"

void kernel(long n, const int x[n], int* largest) {
  int best = INT32_MIN;
  for (long i = 0; i < n; i++)
    best = x[i] > best ? x[i] : best;
  *largest = best;
}

static long n;
static Array *x, *largest;

static double expected(long index) {
  (void)index;
  double best = -INFINITY;
  for (long i = 0; i < n; i++)
    best = at(x, i) > best ? at(x, i) : best;
  return best;
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {1 << 18}, .cpu = {20000000}, .gpu = {1 << 28}, .is_memory_bound = true});
  n = run.sizes[0];
  x = uniform(input(i32, n), -2e9, 2e9);
  largest = output(i32, 1);
  while (next_call())
    CHOSEN(kernel)(n, x->data, largest->data);
  return finish(largest, expected);
}
