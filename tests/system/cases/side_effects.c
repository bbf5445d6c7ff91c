// expect: right
// Output, volatile stores and atomic updates happen once each, in order, on the CPU.
#include "case.h"

static volatile int port;
static int tickets;

KERNEL void kernel(int n, int* a) {
  for (int i = 0; i < n; i++) {
    a[i] += i;
    if (a[i] > 490)
      printf("large at %d\n", i);
  }
  for (int i = 0; i < n; i++)
    port = a[i];
  for (int i = 0; i < n; i++)
    a[i] += __atomic_fetch_add(&tickets, 2, __ATOMIC_SEQ_CST);
}

int main(void) {
  int* a = random_ints(100);
  kernel(100, a);
  printf("%d %d\n", port, tickets);
  PRINT(a, 100);
}
