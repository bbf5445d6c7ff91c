// The density of the log-normal distribution at each point.
// needs libdevice
#include "harness.h"

void kernel(long n, const float x[n], float density[n]) {
  for (long i = 0; i < n; i++) {
    const float exponent = logf(x[i]);
    density[i] = expf(-0.5F * exponent * exponent) / (x[i] * 2.5066283F);
  }
}

static long n;
static Array *x, *density;

static double expected(long index) {
  const double point = at(x, index);
  return exp(-pow(log(point), 2) / 2) / (point * sqrt(2 * M_PI));
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){
            .simulator = {1 << 15}, .cpu = {4000000}, .gpu = {1 << 26}, .tolerance = 1e-5, .varies = true});
  n = run.sizes[0];
  x = uniform(input(f32, n), 0.01, 10);
  density = output(f32, n);
  while (next_call())
    CHOSEN(kernel)(n, x->data, density->data);
  return finish(density, expected);
}
