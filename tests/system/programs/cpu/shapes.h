// Arrays that end at a page that faults, and sizes on both sides of every tile.
#pragma once

#include "../../cases/case.h"

HELPER void* doubles(long count) {
  return before_a_cliff(random_doubles(count), count * (long)sizeof(double));
}

HELPER void* floats(long count) {
  return before_a_cliff(random_floats(count), count * (long)sizeof(float));
}

HELPER void* ints(long count) {
  return before_a_cliff(random_ints(count), count * (long)sizeof(int));
}

/// A square matrix that can be factored without pivots.
HELPER void* dominant(long n) {
  volatile double* a = (double*)doubles(n * n);
  for (long i = 0; i < n; i++)
    a[i * n + i] = (double)(2 * n);
  return (void*)a;
}

/// Calls `test` once for each of the sizes.
#define FOR_SIZES(test, ...)                                                                                 \
  int main(void) {                                                                                           \
    static const volatile int sizes[] = {__VA_ARGS__};                                                       \
    for (unsigned i = 0; i < sizeof sizes / sizeof *sizes; i++)                                              \
      test(sizes[i]);                                                                                        \
  }
