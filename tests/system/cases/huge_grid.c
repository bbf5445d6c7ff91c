// expect: offload, max fallbacks 0, max launches 2
// Each outer extent in turn is more than a grid's 65,535 blocks in y and z can cover at full width.
#include "case.h"

// If -O3 unrolls or vectorises, only the inner loops are offloaded, with millions of launches.
#define KEEP_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")

KERNEL void kernel(long p, long q, long r, unsigned char a[p][q][r]) {
  for (long i = 0; i < p; i++) {
    KEEP_ROLLED
    for (long j = 0; j < q; j++) {
      KEEP_ROLLED
      for (long k = 0; k < r; k++)
        a[i][j][k] = (unsigned char)(i * 3 + j * 5 + k);
    }
  }
}

int main(void) {
  long many = 65535 * 64 + 77;
  unsigned char* a = calloc(many, 1);
  kernel(many, 1, 1, (void*)a);
  PRINT(a, many);
  kernel(1, many / 4, 2, (void*)a);
  PRINT(a, many);
}
