// The upper half of the Mandelbrot set, so that the last rows take far longer than the first.
#include "../kernels/harness.h"

// One fused operation would change a point's count.
#pragma STDC FP_CONTRACT OFF

void kernel(int n, int most, int counts[n][n]) {
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      const double cr = 2.5 * column / n - 2;
      const double ci = 1.25 - 1.25 * row / n;
      double zr = 0;
      double zi = 0;
      int count = 0;
      while (count < most && zr * zr + zi * zi < 4) {
        const double next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = next;
        count++;
      }
      counts[row][column] = count;
    }
}

static double expected(long index) {
  const long n = run.sizes[0];
  const long row = index / n;
  const double cr = 2.5 * (double)(index % n) / (double)n - 2;
  const double ci = 1.25 - 1.25 * (double)row / (double)n;
  double z[2] = {0, 0};
  for (long count = 0; count < run.sizes[1]; count++) {
    const double squares[2] = {z[0] * z[0], z[1] * z[1]};
    if (squares[0] + squares[1] >= 4)
      return (double)count;
    z[1] = 2 * z[0] * z[1] + ci;
    z[0] = squares[0] - squares[1] + cr;
  }
  return (double)run.sizes[1];
}

// The sizes are the side, and the most iterations.
int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {64, 50}, .cpu = {600, 256}, .gpu = {8192, 1024}});
  Array* counts = output(i32, volume(run.sizes[0], run.sizes[0], 1));
  while (next_call())
    CHOSEN(kernel)((int)run.sizes[0], (int)run.sizes[1], counts->data);
  return finish(counts, expected);
}
