// expect: right
// The trip count is the distance between two pointers, and the final pointer is used afterwards.
#include "case.h"

KERNEL double* kernel(const double* begin, const double* end, double* out) {
  for (const double* p = begin; p != end; p++)
    *out++ = *p * *p;
  return out;
}

int main(void) {
  double *in = random_doubles(500), *out = random_doubles(500);
  printf("%td\n", kernel(in, in + 499, out) - out);
  printf("%td\n", kernel(in, in, out) - out);
  PRINT(out, 500);
}
