// y += 3 x.
#include "harness.h"

void kernel(long n, const float x[n], float y[n]) {
  for (long i = 0; i < n; i++)
    y[i] += 3 * x[i];
}

static long n;
static Array *x, *y;

static double expected(long index) {
  return at(y, index) + 3 * at(x, index);
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {1 << 18}, .cpu = {12000000}, .gpu = {1 << 27}, .is_memory_bound = true});
  n = run.sizes[0];
  x = small_integers(input(f32, n));
  y = small_integers(updated(f32, n));
  while (next_call())
    CHOSEN(kernel)(n, x->data, y->data);
  return finish(y, expected);
}
