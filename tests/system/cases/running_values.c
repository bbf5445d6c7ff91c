// expect: offload, max fallbacks 0
// None of these is a reduction: a prefix sum, the place of a maximum, a sum before its last term, a sum that
// is cut short, and a maximum that is. Each row must keep its order.
#include "case.h"

KERNEL void kernel(int n, int m, int a[n][m], int prefixes[n][m], long out[n][4]) {
  for (int i = 0; i < n; i++) {
    int running = 0, most = -1000, place = -1, sum = 0, before = 0;
    long cut = 0;
    signed char narrow = 0;
    for (int j = 0; j < m; j++) {
      prefixes[i][j] = running += a[i][j];
      if (a[i][j] > most) {
        most = a[i][j];
        place = j;
      }
      before = sum;
      sum += a[i][j] & 7;
      cut = (signed char)cut + a[i][j];
      narrow = a[i][j] > narrow ? a[i][j] : narrow;
    }
    out[i][0] = place;
    out[i][1] = before;
    out[i][2] = cut;
    out[i][3] = narrow;
  }
}

int main(void) {
  int* prefixes = random_ints(40 * 150);
  long* out = random_bytes(40 * 4 * 8);
  kernel(40, 150, (void*)random_ints(40 * 150), (void*)prefixes, (void*)out);
  PRINT(prefixes, 40 * 150);
  PRINT(out, 40 * 4);
}
