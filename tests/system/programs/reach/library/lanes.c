// Optimised, the test of the mask is a comparison of a comparison, as a three-way one is.
#include "../../../cases/case.h"

#include <emmintrin.h>

KERNEL void kernel(int n, const __m128i* a, const __m128i* b, int* unlike) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < n; i++)
    unlike[i] = _mm_movemask_epi8(_mm_cmpeq_epi8(a[i], b[i])) == 0;
}

int main(void) {
  enum { n = 500 };
  int* unlike = random_ints(n);
  kernel(n, random_bytes(16 * n), random_bytes(16 * n), unlike);
  PRINT(unlike, n);
}
