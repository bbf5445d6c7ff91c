// expect: offload
// A long loop inside each thread, and almost nothing to transfer.
#include "timing.h"

void kernel(long n, const float* x, const float* y, float* neighbours) {
  for (long i = 0; i < n; i++) {
    neighbours[i] = 0;
    for (long j = 0; j < n; j++) {
      const float dx = x[i] - y[j];
      const float dy = y[i] - x[j] + 9;
      const float distance = dx * dx + dy * dy;
      neighbours[i] += distance < 60 ? 1.0F : 0.0F;
    }
  }
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 32768);
  void *x = new_floats(n), *y = new_floats(n), *neighbours = new_floats(n);
  for (int call = 0; call < calls; call++) {
    const double start = now();
    kernel(n, x, y, neighbours);
    print_time_since(start);
  }
  print_hash(neighbours, n);
}
