// Diffusion in a cube, by a stencil of seven points, twice in a step.
#include "harness.h"

void kernel(int n, int steps, double a[n][n][n], double b[n][n][n]) {
  for (int step = 0; step < steps; step++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          b[i][j][k] = (2 * a[i][j][k] + a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] + a[i][j + 1][k] +
                        a[i][j][k - 1] + a[i][j][k + 1]) *
                       0.125;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          a[i][j][k] = (2 * b[i][j][k] + b[i - 1][j][k] + b[i + 1][j][k] + b[i][j - 1][k] + b[i][j + 1][k] +
                        b[i][j][k - 1] + b[i][j][k + 1]) *
                       0.125;
  }
}

static long n, steps;
static Array *a, *b;

static double expected(long index) {
  return at(a, index) * pow((2 + 6 * cos(wave_number(n, steps))) / 8, 2 * (double)steps);
}

int main(int argc, char** argv) {
  start(argc, argv,
        (Benchmark){.simulator = {24, 2},
                    .cpu = {150, 12},
                    .gpu = {320, 10},
                    .tolerance = 1e-9,
                    .is_memory_bound = true});
  n = run.sizes[0];
  steps = run.sizes[1];
  a = standing_wave(updated(f64, volume(n, n, n)), n, steps);
  b = standing_wave(updated(f64, volume(n, n, n)), n, steps);
  run.sweeps = (double)steps;
  while (next_call())
    CHOSEN(kernel)((int)n, (int)steps, a->data, b->data);
  return finish(a, expected);
}
