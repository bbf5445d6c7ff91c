// Several arrays, a mask and several launches, called twice. Every array is updated in place, so a result
// that is delivered in part, or applied twice, changes the output.
#include "../cases/case.h"

KERNEL void kernel(int steps, int n, unsigned* a, unsigned* b, unsigned* marked, const int* wanted) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n; i++)
      b[i] += a[i - 1] * 3 + a[n - i];
    for (int i = 0; i < n - 1; i++) {
      a[i] += b[i + 1] ^ b[n - 1 - i];
      if (wanted[i] > 0)
        marked[i] += a[i];
    }
  }
}

int main(void) {
  unsigned *a = random_bytes(800), *b = random_bytes(800), *marked = random_bytes(800);
  for (int call = 0; call < 2; call++) {
    kernel(2, 200, a, b, marked, random_ints(200));
    PRINT(a, 200);
    PRINT(b, 200);
    PRINT(marked, 200);
  }
}
