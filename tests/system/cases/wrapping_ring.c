// expect: offload, fallback "assumption failed"
// The counter that ends the loop may wrap, though the signed one beside it may not.
#include "case.h"

KERNEL void kernel(unsigned head, unsigned tail, int skip, unsigned* a) {
  long k = 0;
  for (unsigned i = head; i != tail; i++, k++)
    if (k > skip)
      a[k] = i;
}

int main(void) {
  unsigned* a = random_bytes(300 * sizeof *a);
  kernel(5, 105, 3, a);
  kernel(0x7ffffff4U, 0x80000058U, 3, a + 100);
  kernel(0xfffffff4U, 0x58, 3, a + 200);
  PRINT(a, 300);
}
