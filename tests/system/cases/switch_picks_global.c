// expect: offload, max fallbacks 0
// An optimiser turns this switch into a table of addresses, which must be those of the host's globals.
#include "case.h"

int north, east, south, west, lost;

KERNEL void kernel(int heading, int n, double* a) {
  int* tally;
  switch (heading) {
  case 0:
    tally = &north;
    break;
  case 1:
    tally = &east;
    break;
  case 2:
    tally = &south;
    break;
  case 3:
    tally = &west;
    break;
  default:
    tally = &lost;
  }
  *tally += heading + 1;
  for (int i = 0; i < n; i++)
    a[i] = a[i] * 0.375 + 1;
}

int main(void) {
  double* a = random_doubles(100);
  for (volatile int heading = 0; heading < 6; heading++)
    kernel(heading, 100, a);
  printf("%d %d %d %d %d\n", north, east, south, west, lost);
  PRINT(a, 100);
}
