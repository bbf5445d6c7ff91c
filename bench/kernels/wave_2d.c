// A vibrating membrane, by leapfrog: each new level overwrites the one before last, twice in a step.
#include "harness.h"

void kernel(int n, int steps, float a[n][n], float b[n][n]) {
  for (int step = 0; step < steps; step++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        b[i][j] = a[i][j] - b[i][j] + (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) * 0.25F;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        a[i][j] = b[i][j] - a[i][j] + (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]) * 0.25F;
  }
}

static long n, steps;
static Array *a, *b;

static double expected(long index) {
  const double frequency = acos((1 + cos(wave_number(n, steps))) / 2);
  return at(a, index) * cos(frequency * (2 * (double)steps + 0.5)) / cos(frequency / 2);
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {512, 2},
                    .cpu = {2000, 30},
                    .gpu = {8192, 20},
                    .tolerance = 1e-3,
                    .is_memory_bound = true});
  n = run.sizes[0];
  steps = run.sizes[1];
  a = standing_wave(updated(f32, n * n), n, steps);
  b = standing_wave(updated(f32, n * n), n, steps);
  run.sweeps = 1.5 * (double)steps; // Each half of a step reads both arrays and writes one.
  while (next_call())
    CHOSEN(kernel)((int)n, (int)steps, a->data, b->data);
  return finish(a, expected);
}
