// expect: offload, max fallbacks 0
// Every value has an arm, so the default is unreachable. That is no way out of the loop.
#include "case.h"

KERNEL void kernel(int n, int* a, int* b, const int* operation) {
  for (int i = 0; i < n; i++)
    // NOLINTNEXTLINE(bugprone-switch-missing-default-case): a default would undo the test.
    switch (operation[i] & 3) {
    case 0:
      a[i] = 1;
      break;
    case 1:
      a[i] = b[i];
      break;
    case 2:
      b[i] += 2;
      break;
    case 3:
      b[i] = 0;
    }
}

int main(void) {
  int *a = random_ints(200), *b = random_ints(200);
  kernel(200, a, b, random_ints(200));
  PRINT(a, 200);
  PRINT(b, 200);
}
