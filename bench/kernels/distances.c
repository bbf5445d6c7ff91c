// The Euclidean distance between each point of one set and each of another.
#include "harness.h"

void kernel(int n, int axes, const float p[n][axes], const float q[n][axes], float distance[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < axes; k++)
        sum += (p[i][k] - q[j][k]) * (p[i][k] - q[j][k]);
      distance[i][j] = sqrtf(sum);
    }
}

static long n, axes;
static Array *p, *q, *distance;

static double expected(long index) {
  double sum = 0;
  for (long k = 0; k < axes; k++)
    sum += pow(at(p, index / n * axes + k) - at(q, index % n * axes + k), 2);
  return sqrtf((float)sum);
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {96, 32}, .cpu = {1500, 64}, .gpu = {8192, 128}});
  n = run.sizes[0];
  axes = run.sizes[1];
  p = small_integers(input(f32, n * axes));
  q = small_integers(input(f32, n * axes));
  distance = output(f32, n * n);
  while (next_call())
    CHOSEN(kernel)((int)n, (int)axes, p->data, q->data, distance->data);
  return finish(distance, expected);
}
