// expect: offload, fallback "unreadable memory"
// Data keeps the second call inside a short array. Fetching all of it fails, and that is a fallback.
#include "case.h"

KERNEL void kernel(int n, int* out, const int* valid, const int* in) {
  for (int i = 0; i < n; i++)
    if (valid[i])
      out[i] = in[i];
}

int main(void) {
  int *out = random_ints(900), *valid = random_ints(900);
  kernel(900, out, valid, random_ints(900));
  PRINT(out, 900);
  memset(valid + 100, 0, 800 * sizeof *valid);
  kernel(900, out, valid, before_a_cliff(random_ints(100), 100 * sizeof *out));
  PRINT(out, 900);
}
