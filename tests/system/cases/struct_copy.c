// expect: offload
// Assigning a struct is a memcpy in the IR.
#include "case.h"

struct Triple {
  int x, y, z;
};

KERNEL void kernel(int n, struct Triple* to, const struct Triple* from) {
  for (int i = 0; i < n; i++)
    to[i] = from[n - 1 - i];
}

int main(void) {
  struct Triple* to = random_bytes(201 * sizeof *to);
  kernel(200, to, random_bytes(200 * sizeof *to));
  PRINT(to, 201);
}
