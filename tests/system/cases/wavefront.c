// expect: offload, max launches 130
// Edit distance: neither loop is parallel, but each diagonal is.
#include "case.h"

static int least(int a, int b) {
  return a < b ? a : b;
}

KERNEL void kernel(int n, int m, int cost[n][m], const char* s, const char* t) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++)
      cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + ((s[i] ^ t[j]) & 1));
}

int main(void) {
  int* cost = random_ints(55 * 70);
  kernel(55, 70, (void*)cost, random_bytes(55), random_bytes(70));
  PRINT(cost, 55 * 70);
}
