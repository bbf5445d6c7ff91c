// expect: right
// Each point iterates until its own data says stop.
#include "case.h"

KERNEL void kernel(int n, int* steps) {
  for (int i = 0; i < n; i++) {
    int count = 0;
    for (unsigned x = i + 1; x != 1; x = x % 2 ? 3 * x + 1 : x / 2)
      count++;
    steps[i] = count;
  }
}

int main(void) {
  int* steps = random_ints(200);
  kernel(200, steps);
  PRINT(steps, 200);
}
