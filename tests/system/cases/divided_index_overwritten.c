// expect: offload, fallback "unreadable memory"
// Until the first loop has run, the index of the limit may point far outside its table.
#include "case.h"

KERNEL void kernel(int* slots, const int* choice, const int* limits, double* a) {
  for (int i = 0; i < 64; i++)
    slots[i] = 2;
  int limit = limits[*choice / 2];
  for (int i = 0; i < 100; i++)
    if (i < limit)
      a[i] += 1;
}

int main(void) {
  int* slots = random_ints(64);
  const int* limits = before_a_cliff((int[]){50, 80}, 2 * sizeof(int));
  double* a = random_doubles(100);
  kernel(slots, &(int){1}, limits, a);
  slots[0] = 100;
  kernel(slots, slots, limits, a);
  PRINT(slots, 64);
  PRINT(a, 100);
}
