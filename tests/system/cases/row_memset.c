// expect: right
// memset, memcpy and an overlapping memmove on each row, with lengths known only at run time.
#include "case.h"

KERNEL void kernel(int n, size_t width, char to[][48], char from[][48]) {
  for (int i = 0; i < n; i++) {
    memset(to[i], i, width + 5);
    memcpy(to[i] + 2, from[i], width);
    memmove(from[i] + 1, from[i], width);
  }
}

int main(void) {
  char *to = random_bytes(64 * 48), *from = random_bytes(64 * 48);
  kernel(64, 37, (void*)to, (void*)from);
  kernel(64, 0, (void*)to, (void*)from);
  PRINT(to, 64 * 48);
  PRINT(from, 64 * 48);
}
