// expect: offload, max fallbacks 0
// Accumulators in memory: by row, by column and in all. Two operators on one element keep their order, and an
// element that no update reaches is not written.
#include "case.h"

KERNEL void kernel(int n, int m, int a[n][m], int* peaks, unsigned* mixed, long* total, int* never) {
  for (int j = 0; j < m; j++)
    peaks[j] = -1000;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      if (a[i][j] > peaks[j])
        peaks[j] = a[i][j];
      *total += a[i][j];
      if (a[i][j] > 500)
        *never += 1;
    }
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      mixed[i] += a[i][j];
    for (int j = 0; j < m; j++)
      mixed[i] ^= a[i][j];
  }
}

int main(void) {
  int* peaks = random_ints(130);
  unsigned* mixed = random_bytes(37 * 4);
  long total = 4;
  char* read_only = map_pages(1);
  protect_pages(read_only, 0, 1, PROT_READ);
  kernel(37, 130, (void*)random_ints(37 * 130), peaks, mixed, &total, (int*)read_only);
  PRINT(peaks, 130);
  PRINT(mixed, 37);
  printf("%ld\n", total);
}
