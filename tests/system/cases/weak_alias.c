// expect: right
// Two names for one array, which an optimiser must not take for separate memory.
#include "case.h"

double target[200];
extern double other_name[200] __attribute__((weak, alias("target")));

KERNEL void kernel(int n, int shift) {
  for (int i = 0; i < n; i++)
    other_name[i + shift] = target[i] + 1;
}

int main(void) {
  kernel(100, 100);
  kernel(100, 1);
  PRINT(target, 200);
}
