// expect: offload, fallback "arrays overlap"
// An argument may point into a global that the loop also names.
#include "case.h"

static unsigned history[400];

KERNEL void kernel(int n, unsigned* out) {
  for (int i = 0; i < n; i++)
    out[i] = history[i] * 3 + 1;
}

int main(void) {
  unsigned* out = random_bytes(399 * sizeof *out);
  kernel(399, out);
  kernel(399, history + 1);
  PRINT(out, 399);
  PRINT(history, 400);
}
