// Many small products, C[m] = A[m] B[m].
#include "harness.h"

void kernel(int batch, int n, const float a[batch][n][n], const float b[batch][n][n], float c[batch][n][n]) {
  for (int m = 0; m < batch; m++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int k = 0; k < n; k++)
          sum += a[m][i][k] * b[m][k][j];
        c[m][i][j] = sum;
      }
}

static long batch, n;
static Array *a, *b, *c;

static double expected(long index) {
  const long matrix = index - index % (n * n);
  double sum = 0;
  for (long k = 0; k < n; k++)
    sum += at(a, index / n * n + k) * at(b, matrix + k * n + index % n);
  return sum;
}

int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {8, 32}, .cpu = {2000, 40}, .gpu = {8192, 64}});
  batch = run.sizes[0];
  n = run.sizes[1];
  a = small_integers(input(f32, volume(batch, n, n)));
  b = small_integers(input(f32, volume(batch, n, n)));
  c = output(f32, volume(batch, n, n));
  while (next_call())
    CHOSEN(kernel)((int)batch, (int)n, a->data, b->data, c->data);
  return finish(c, expected);
}
