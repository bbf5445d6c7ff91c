// An image under a filter of 5 by 5.
#include "harness.h"

void kernel(int n, const float image[n + 4][n + 4], const float filter[5][5], float out[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int p = 0; p < 5; p++)
        for (int q = 0; q < 5; q++)
          sum += filter[p][q] * image[i + p][j + q];
      out[i][j] = sum;
    }
}

static long n;
static Array *image, *filter, *out;

static double expected(long index) {
  double sum = 0;
  for (long tap = 0; tap < 25; tap++)
    sum += at(filter, tap) * at(image, (index / n + tap / 5) * (n + 4) + index % n + tap % 5);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {128}, .cpu = {3000}, .gpu = {8192}});
  n = run.sizes[0];
  image = small_integers(input(f32, (n + 4) * (n + 4)));
  filter = small_integers(input(f32, 25));
  out = output(f32, n * n);
  while (next_call())
    CHOSEN(kernel)((int)n, image->data, filter->data, out->data);
  return finish(out, expected);
}
