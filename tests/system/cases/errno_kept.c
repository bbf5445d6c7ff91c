// expect: offload
// Whatever the runtime does during a call, the caller's errno is as it was.
#include "case.h"
#include <errno.h>

KERNEL void kernel(int n, int* a) {
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}

int main(void) {
  int* a = random_ints(100);
  *(volatile int*)&errno = 4242;
  kernel(100, a);
  printf("%d\n", *(volatile int*)&errno);
  PRINT(a, 100);
}
