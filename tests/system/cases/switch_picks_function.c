// expect: offload, max fallbacks 0
// An optimiser turns this switch into a table of addresses, which must be those of the host's functions.
#include "case.h"

typedef int Operation(int);

HELPER int negated(int x) {
  return -x;
}

HELPER int squared(int x) {
  return x * x;
}

KERNEL Operation* kernel(int choice, int n, double* a) {
  for (int i = 0; i < n; i++)
    a[i] = a[i] * 0.375 + 1;
  switch (choice) {
  case 0:
    return negated;
  case 1:
    return squared;
  case 2:
    return abs;
  case 3:
    return squared;
  default:
    return negated;
  }
}

int main(void) {
  double* a = random_doubles(100);
  for (volatile int choice = 0; choice < 5; choice++) {
    Operation* operation = kernel(choice, 100, a);
    printf("%d %d\n", operation(7), operation == squared);
  }
  PRINT(a, 100);
}
