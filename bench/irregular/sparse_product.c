// y = A x, for a matrix in compressed rows. No pointer is restrict, so each call must check its reads.
#include "../kernels/harness.h"

void kernel(int n, const int* start, const int* column, const double* value, const double* x, double* y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = start[i]; j < start[i + 1]; j++)
      sum += value[j] * x[column[j]];
    y[i] = sum;
  }
}

enum { band = 4096 };
static Array *starts, *columns, *values, *x, *y;

static double expected(long row) {
  double sum = 0;
  for (long j = (long)at(starts, row); j < (long)at(starts, row + 1); j++)
    sum += at(values, j) * at(x, (long)at(columns, j));
  return sum;
}

// The sizes are the rows, and their mean length.
int main(int argc, char** argv) {
  start(argc, argv, (Benchmark){.simulator = {4096, 12}, .cpu = {500000, 12}, .gpu = {4000000, 12}});
  const long n = run.sizes[0];
  starts = input(i32, n + 1);
  columns = input(i32, volume(n, run.sizes[1], 2));
  long used = 0;
  for (long i = 0; i <= n; i++) {
    store(starts, i, (double)used);
    for (long left = i < n ? (long)(next_random() * (double)(2 * run.sizes[1] + 1)) : 0; left > 0; left--)
      store(columns, used++, (double)((i + (long)(next_random() * band)) % n));
  }
  values = small_integers(input(f64, used + 1));
  x = small_integers(input(f64, n));
  y = output(f64, n);
  while (next_call())
    CHOSEN(kernel)((int)n, starts->data, columns->data, values->data, x->data, y->data);
  return finish(y, expected);
}
