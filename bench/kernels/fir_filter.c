// A signal under a filter whose length is an argument.
#include "harness.h"

void kernel(long n, long taps, const float in[n + taps - 1], const float filter[taps], float out[n]) {
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long k = 0; k < taps; k++)
      sum += filter[k] * in[i + k];
    out[i] = sum;
  }
}

static long n, taps;
static Array *in, *filter, *out;

static double expected(long index) {
  double sum = 0;
  for (long k = 0; k < taps; k++)
    sum += at(filter, k) * at(in, index + k);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {8192, 32}, .cpu = {2000000, 64}, .gpu = {1 << 25, 128}});
  n = run.sizes[0];
  taps = run.sizes[1];
  in = small_integers(input(f32, n + taps - 1));
  filter = small_integers(input(f32, taps));
  out = output(f32, n);
  while (next_call())
    CHOSEN(kernel)(n, taps, in->data, filter->data, out->data);
  return finish(out, expected);
}
