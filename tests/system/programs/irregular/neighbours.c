// What is unsuitable costs the nests around it nothing, and those side by side keep one region.
#include "data.h"

#define TWO_NESTS                                                                                            \
  for (int i = 0; i < n; i++)                                                                                \
    b[i] = a[i] / 2 + 1;                                                                                     \
  for (int i = 0; i < n; i++)                                                                                \
    a[i] = b[n - 1 - i] / 3;

// regions 2, says "calls printf"
KERNEL void printing(int n, int steps, double* a, double* b) {
  for (int t = 0; t < steps; t++) {
    printf("step %d\n", t);
    TWO_NESTS
    if (t % 2)
      printf("%a\n", a[t]);
    TWO_NESTS
  }
}

// regions 2, says "indirect write to bins"
KERNEL void scattering(int n, const int* index, double* bins, double* a, double* b) {
  TWO_NESTS
  for (int i = 0; i < n; i++)
    bins[index[i]] += a[i];
  TWO_NESTS
}

// regions 1, says "reads c"
KERNEL void gathering(int n, int steps, const int* index, double* a, double* b, double* c) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++)
      a[i] += c[index[i]];
    TWO_NESTS
    c[index[t]] = a[0];
  }
}

// regions 1, says "an atomic operation on progress"
KERNEL void counting(int n, int steps, _Atomic int* progress, double* a, double* b) {
  for (int t = 0; t < steps; t++) {
    ++*progress;
    TWO_NESTS
  }
}

// regions 1, says "long double"
KERNEL void widening(int n, double* a, double* b, double* c) {
  TWO_NESTS
  for (int i = 0; i < n; i++)
    c[i] = (double)((long double)a[i] * a[i] + c[i]);
}

int main(void) {
  enum { n = 200 };
  double *a = doubles(n), *b = doubles(n), *c = doubles(n);
  const int* index = indices(n, n);
  _Atomic int progress = 0;
  printing(n, 3, a, b);
  scattering(n, index, c, a, b);
  gathering(n, 3, index, a, b, c);
  counting(n, 3, &progress, a, b);
  widening(n, a, b, c);
  PRINT(a, n);
  PRINT(c, n);
  printf("%d\n", progress);
}
