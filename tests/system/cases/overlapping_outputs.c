// expect: offload, fallback "arrays overlap"
// Neither array is read, but the order of the writes decides what is left.
#include "case.h"

KERNEL void kernel(int n, int* up, int* down) {
  for (int i = 0; i < n; i++) {
    up[i] = i;
    down[n - 1 - i] = -i;
  }
}

int main(void) {
  int* a = random_ints(600);
  kernel(300, a, a + 300);
  PRINT(a, 600);
  kernel(400, a, a + 100);
  PRINT(a, 600);
}
