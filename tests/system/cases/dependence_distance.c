// expect: right
// Whether the loop is parallel depends on an argument.
#include "case.h"

KERNEL void kernel(int n, int distance, unsigned* a) {
  for (int i = 0; i < n; i++)
    a[i + distance] = a[i] * 3 + 1;
}

int main(void) {
  unsigned* a = random_bytes(900 * sizeof *a);
  static const int distances[] = {300, 299, 40, 1, 0, -1, -299, -300};
  for (int k = 0; k < 8; k++) {
    kernel(300, distances[k], a + 300);
    PRINT(a, 900);
  }
}
