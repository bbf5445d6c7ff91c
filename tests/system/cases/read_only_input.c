// expect: offload
// The input is write-protected, and so is the part of the output whose condition is false.
#include "case.h"

KERNEL void kernel(int n, int* out, const int* in) {
  for (int i = 0; i < n; i++)
    if (in[i] > 0)
      out[i] += in[i];
}

int main(void) {
  long per_page = page_size() / (long)sizeof(int);
  char *out = map_pages(3), *in = map_pages(3);
  memcpy(in, random_ints(per_page), page_size());
  memcpy(in + 2 * page_size(), random_ints(per_page), page_size());
  protect_pages(in, 0, 3, PROT_READ);
  protect_pages(out, 1, 1, PROT_READ);
  kernel((int)(3 * per_page), (int*)out, (int*)in);
  PRINT(out, 3 * page_size());
}
