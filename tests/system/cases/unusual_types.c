// expect: right
// Types that a GPU lacks, or has only by emulation.
#include "case.h"

typedef float four_floats __attribute__((vector_size(16)));

KERNEL void kernel(int n, double* a, uint64_t* b, four_floats* c, _Bool* d) {
  for (int i = 0; i < n; i++)
    a[i] = (double)((long double)a[i] * a[i] * 3 - a[i] * a[i] * 3);
  fflush(stdout);
  for (int i = 0; i < n; i++)
    b[i] = (uint64_t)((unsigned __int128)b[i] * b[i] >> 61);
  fflush(stdout);
  for (int i = 0; i < n; i++)
    c[i] = c[i] * c[i] + 1;
  fflush(stdout);
  for (int i = 0; i < n; i++)
    d[i] = a[i] > 0;
}

int main(void) {
  double* a = random_doubles(100);
  uint64_t* b = random_bytes(800);
  float* c = random_floats(400);
  _Bool d[100];
  kernel(100, a, b, (void*)c, d);
  PRINT(a, 100);
  PRINT(b, 100);
  PRINT(c, 400);
  PRINT(d, 100);
}
