// expect: offload
// No subscripts, only pointers that step.
#include "case.h"

KERNEL void kernel(int n, float* to, const float* from) {
  while (n-- > 0) {
    *to++ = from[0] - from[1];
    from += 2;
  }
}

int main(void) {
  float* to = random_floats(700);
  kernel(699, to, random_floats(1398));
  PRINT(to, 700);
}
