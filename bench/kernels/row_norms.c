// The length of each row of a matrix, summed in any order.
#include "harness.h"

void kernel(int n, const float a[n][n], float norm[n]) {
#pragma clang fp reassociate(on)
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i][j] * a[i][j];
    norm[i] = sqrtf(sum);
  }
}

static long n;
static Array *a, *norm;

static double expected(long index) {
  double sum = 0;
  for (long j = 0; j < n; j++)
    sum += pow(at(a, index * n + j), 2);
  return sqrtf((float)sum);
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {512}, .cpu = {5000}, .gpu = {16384}, .is_memory_bound = true});
  n = run.sizes[0];
  a = small_integers(input(f32, n * n));
  norm = output(f32, n);
  while (next_call())
    CHOSEN(kernel)((int)n, a->data, norm->data);
  return finish(norm, expected);
}
