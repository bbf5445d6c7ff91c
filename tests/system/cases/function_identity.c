// expect: offload
// A replaced function keeps its address, its static variables and its recursion.
#include "case.h"

static void (*volatile seen)(int, int, int*);

KERNEL void kernel(int depth, int n, int* a) {
  static int entries;
  entries++;
  seen = kernel;
  for (int i = 0; i < n; i++)
    a[i] += depth * i;
  printf("entry %d\n", entries);
  if (depth > 0)
    kernel(depth - 1, n - 10, a + 3);
}

int main(void) {
  int* a = random_ints(200);
  void (*volatile indirect)(int, int, int*) = kernel;
  kernel(2, 200, a);
  indirect(1, 150, a);
  printf("same address: %d\n", seen == indirect);
  PRINT(a, 200);
}
