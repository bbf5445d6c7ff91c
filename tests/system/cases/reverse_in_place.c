// expect: offload
// The two halves meet in the middle. Only the bound keeps the iterations apart.
#include "case.h"

KERNEL void kernel(int n, long* a) {
  for (int i = 0; i < n / 2; i++) {
    long kept = a[i];
    a[i] = a[n - 1 - i];
    a[n - 1 - i] = kept;
  }
}

int main(void) {
  long* a = random_bytes(301 * sizeof *a);
  kernel(301, a);
  kernel(200, a);
  PRINT(a, 301);
}
