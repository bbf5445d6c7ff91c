// expect: right
// The loop reads both ends of a range whose middle faults.
#include "case.h"

KERNEL void kernel(long n, long far, float* out, const float* in) {
  for (long i = 0; i < n; i++)
    out[i] = in[i] - in[far + i];
}

int main(void) {
  char* in = map_pages(3);
  float* out = random_floats(200);
  memcpy(in, random_floats(3 * page_size() / 4), 3 * page_size());
  protect_pages(in, 1, 1, PROT_NONE);
  kernel(200, 2 * page_size() / 4, out, (float*)in);
  PRINT(out, 200);
}
