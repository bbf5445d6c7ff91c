// Nests with an alarm write a fresh result in place. Each kernel hands back what it has when a check fails.
#include "../../cases/case.h"

#define DIVIDE(n, out, divisors)                                                                             \
  for (long i = 0; i < (n); i++) {                                                                           \
    if (__builtin_expect((divisors)[i] == 0, 0))                                                             \
      return (out);                                                                                          \
    (out)[i] += 1 / (divisors)[i];                                                                           \
  }

KERNEL double* zeroed(long n, const double* divisors) {
  double* out = calloc(n, sizeof *out);
  DIVIDE(n, out, divisors)
  return out;
}

KERNEL double* cleared(long n, const double* divisors) {
  double* out = malloc(n * sizeof *out);
  memset(out, 0, n * sizeof *out);
  DIVIDE(n, out, divisors)
  return out;
}

KERNEL double* started(long n, const double* divisors) {
  double* out = calloc(n, sizeof *out);
  out[n / 2] = 5;
  DIVIDE(n, out, divisors)
  return out;
}

// From the second round on, it is not blank.
KERNEL double* repeated(long n, const double* divisors) {
  double* out = calloc(n, sizeof *out);
  for (volatile int round = 0; round < 2; round++) {
    const double* shifted = divisors + round;
    DIVIDE(n, out, shifted)
  }
  return out;
}

// A subscript that is loaded under a condition makes the first loop reach `out` through a link.
KERNEL double* linked(long n, const double* divisors) {
  double* out = calloc(n, sizeof *out);
  for (long i = 1; i < n; i++) {
    fflush(stdout);
    if (divisors[i] > 0)
      out[i] = divisors[*(long*)out];
  }
  for (double* next = out; next != out + n; next++, divisors++) {
    if (__builtin_expect(*divisors == 0, 0))
      return out;
    *next += 1 / *divisors;
  }
  return out;
}

// Only the check keeps it inside its allocation.
KERNEL double* short_result(long n, long room, const double* divisors) {
  double* out = calloc(room, sizeof *out);
  DIVIDE(n, out, divisors)
  return out;
}

int main(void) {
  enum { n = 3000 };
  // Off the heap, where it could lie in the range that `short_result` would write but for its check.
  double divisors[n + 1];
  memcpy(divisors, random_doubles(n + 1), sizeof divisors);
  for (int fails = 0; fails < 2; fails++) {
    divisors[fails ? 900 : n] = 0;
    double* results[] = {zeroed(n, divisors), cleared(n, divisors), started(n, divisors),
                         repeated(n, divisors), linked(n, divisors)};
    for (int k = 0; k < 5; k++)
      PRINT(results[k], n);
  }
  double* result = short_result(n, 1000, divisors);
  PRINT(result, 1000);
}
