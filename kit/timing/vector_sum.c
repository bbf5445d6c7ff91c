// expect: offload
// One operation for each element, so this times the transfers. A GPU is expected to lose.
#include "timing.h"

void kernel(long count, const float* a, const float* b, float* sum) {
  for (long i = 0; i < count; i++)
    sum[i] = a[i] + b[i];
}

int main(int argc, char** argv) {
  const long n = size_from(argc, argv, 4096);
  void *a = new_floats(n * n), *b = new_floats(n * n), *sum = new_floats(n * n);
  for (int call = 0; call < calls; call++) {
    const double start = now();
    kernel(n * n, a, b, sum);
    print_time_since(start);
  }
  print_hash(sum, n * n);
}
