// expect: offload
// A switch on data, with a fall-through and an arm that writes nothing.
#include "case.h"

KERNEL void kernel(int n, int* a, const int* operation) {
  for (int i = 0; i < n; i++)
    switch (operation[i] & 7) {
    case 0:
      a[i] += 5;
      break;
    case 1:
      a[i] *= 3; // Falls through.
    case 2:
      a[i] -= i;
      break;
    case 5:
      break;
    default:
      a[i] = -a[i];
    }
}

int main(void) {
  int* a = random_ints(500);
  kernel(500, a, random_ints(500));
  PRINT(a, 500);
}
