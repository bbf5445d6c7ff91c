// expect: offload, max fallbacks 0
// also: min threads 500
// The maximum is stored only if it grows, so the second call may be given one that cannot be written.
#include "case.h"

KERNEL void kernel(int n, const int* x, long* most) {
  for (int i = 0; i < n; i++)
    if (x[i] > *most)
      *most = x[i];
}

int main(void) {
  int* x = random_ints(5000);
  long* most = (long*)map_pages(1);
  kernel(5000, x, most);
  printf("%ld\n", *most);
  protect_pages((char*)most, 0, 1, PROT_READ);
  kernel(5000, x, most);
}
