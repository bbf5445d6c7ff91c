// A sum whose every step rounds, so that any other order shows.
#include "../cases/case.h"

KERNEL double kernel(int n, const double* x) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i];
  return sum;
}

int main(void) {
  printf("%a\n", kernel(100000, random_doubles(100000)));
}
