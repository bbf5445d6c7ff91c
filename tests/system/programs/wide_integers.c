// PTX has no instruction for the second function's conversion, and no library to call for it.
#include "../cases/case.h"

KERNEL void kernel(int n, double* a) {
  for (int i = 0; i < n; i++)
    a[i] += 1;
}

KERNEL void convert(int n, double* a, const __int128* wide) {
  for (int i = 0; i < n; i++)
    a[i] *= (double)wide[i];
}

int main(void) {
  double* a = random_doubles(100);
  kernel(100, a);
  convert(100, a, random_bytes(100 * sizeof(__int128)));
  PRINT(a, 100);
}
