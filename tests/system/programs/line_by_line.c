// Calls the nest once for each line of input, so that a test decides when.
#include "../cases/case.h"

KERNEL void kernel(int n, unsigned* a) {
  for (int i = 0; i < n; i++)
    a[i] = a[i] * 5 + i;
}

int main(void) {
  unsigned* a = random_bytes(1200);
  for (char line[8]; fgets(line, sizeof line, stdin);) {
    kernel(300, a);
    PRINT(a, 300);
    fflush(stdout);
  }
}
