// expect: offload
// The body calls helpers two deep, one of which writes through a pointer.
#include "case.h"

static float square(float x) {
  return x * x;
}

__attribute__((noinline)) static void add_norm(float* to, float x, float y) {
  *to += square(x) + square(y);
}

KERNEL void kernel(int n, float* out, const float* x) {
  for (int i = 0; i < n; i++)
    add_norm(&out[i], x[i], x[i + 1]);
}

int main(void) {
  float* out = random_floats(450);
  kernel(450, out, random_floats(451));
  PRINT(out, 450);
}
