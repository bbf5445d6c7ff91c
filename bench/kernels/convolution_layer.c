// A layer of a convolutional network: 3 by 3 filters from every channel to every channel.
#include "harness.h"

void kernel(int channels, int n, const float in[channels][n + 2][n + 2],
            const float weights[channels][channels][3][3], float out[channels][n][n]) {
  for (int to = 0; to < channels; to++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int from = 0; from < channels; from++)
          for (int p = 0; p < 3; p++)
            for (int q = 0; q < 3; q++)
              sum += weights[to][from][p][q] * in[from][i + p][j + q];
        out[to][i][j] = sum;
      }
}

static long channels, n;
static Array *in, *weights, *out;

static double expected(long index) {
  const long to = index / (n * n), i = index / n % n, j = index % n;
  double sum = 0;
  for (long tap = 0; tap < channels * 9; tap++)
    sum += at(weights, to * channels * 9 + tap) *
           at(in, (tap / 9 * (n + 2) + i + tap / 3 % 3) * (n + 2) + j + tap % 3);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {8, 32}, .cpu = {48, 80}, .gpu = {128, 256}});
  channels = run.sizes[0];
  n = run.sizes[1];
  in = small_integers(input(f32, volume(channels, n + 2, n + 2)));
  weights = small_integers(input(f32, volume(channels, channels, 9)));
  out = output(f32, volume(channels, n, n));
  while (next_call())
    CHOSEN(kernel)((int)channels, (int)n, in->data, weights->data, out->data);
  return finish(out, expected);
}
