// The first argument is the length of the array, and the exit code is the number of arguments.
#include "../cases/case.h"

KERNEL void kernel(long n, double* a) {
  for (long i = 0; i < n; i++)
    a[i] = a[i] * 0.375 + 1;
}

int main(int argc, char** argv) {
  long n = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
  double* a = random_doubles(n);
  kernel(n, a);
  PRINT(a, n);
  for (int k = 2; k < argc; k++)
    printf("[%s]\n", argv[k]);
  return argc > 2 ? argc : 0;
}
