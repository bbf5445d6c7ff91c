// Kernels that each have arrays of their own, then a long time loop. It is called twice.
#include "../cases/case.h"

enum { n = 1500 };

KERNEL void kernel(int count, const unsigned* a, unsigned* b, const unsigned* c, unsigned* d, unsigned* sum) {
  for (int i = 0; i < count; i++)
    b[i] = a[i] * 3;
  for (int i = 0; i < count; i++)
    *sum += b[count - 1 - i] ^ a[i];
  for (int i = 0; i < count; i++)
    if (c[i] % 2)
      d[i] = c[i] + b[count - 1 - i] + *sum;
}

KERNEL void relax(int steps, int count, unsigned* a, unsigned* b) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < count - 1; i++)
      b[i] = a[i - 1] + 3 * a[i + 1];
    for (int i = 1; i < count - 1; i++)
      a[i] = b[i - 1] ^ b[i + 1];
  }
}

int main(void) {
  unsigned *b = random_bytes(4L * n), *d = random_bytes(4L * n), *sum = random_bytes(4);
  for (int call = 0; call < 2; call++) {
    kernel(n, random_bytes(4L * n), b, random_bytes(4L * n), d, sum);
    relax(200, 40, b, d);
    PRINT(b, n);
    PRINT(d, n);
    PRINT(sum, 1);
  }
}
