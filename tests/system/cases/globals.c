// expect: offload
// The bound, the arrays and a counter are globals that main also reads and writes between calls.
#include "case.h"

static int rows = 20;
static int table[40][36];
static const int primes[4] = {2, 3, 5, 7};
int offset;
static int calls;

KERNEL void kernel(void) {
  calls++;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < 36; j++)
      table[i][j] += primes[j % 4] * i + offset;
}

int main(void) {
  kernel();
  rows = 39;
  offset = table[7][7];
  table[3][3] = -1;
  kernel();
  printf("%d calls\n", calls);
  PRINT(table, 40);
}
