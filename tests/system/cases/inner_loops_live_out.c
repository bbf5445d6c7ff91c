// expect: offload
// Two loops whose lengths depend on data, and values of the inner one that are used only after both.
#include "case.h"

KERNEL void kernel(int n, const int* seeds, int* results) {
  for (int i = 0; i < n; i++) {
    unsigned state = seeds[i];
    unsigned last = 0;
    int rounds = 0;
    do {
      int steps = 0;
      const int limit = state & 3;
      do {
        last = state >> 3;
        state = state * 5 + 1;
      } while (steps++ < limit);
    } while (rounds++ < (seeds[i] >> 2 & 3));
    results[i] = (int)((last ^ state) >> 1);
  }
}

int main(void) {
  int* results = random_ints(200);
  kernel(200, random_ints(200), results);
  PRINT(results, 200);
}
