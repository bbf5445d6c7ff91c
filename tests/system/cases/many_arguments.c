// expect: offload
// Arguments of every class, more than fit in registers.
#include "case.h"

KERNEL void kernel(signed char a, unsigned short b, _Bool c, float d, long e, double f, int n, double* out,
                   const float* p, const short* q, const signed char* r, unsigned char g) {
  for (int i = 0; i < n; i++)
    out[i] = a * p[i] + (float)(b * q[i]) + (c ? d : -d) + (double)(e * r[i]) + f + g;
}

int main(void) {
  double* out = random_doubles(100);
  float* p = random_floats(100);
  void* bytes = random_bytes(200);
  kernel(-100, 60000, 1, 0.1F, -(1L << 40), 0.7, 100, out, p, bytes, bytes, 200);
  PRINT(out, 100);
}
