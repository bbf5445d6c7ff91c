// expect: offload, max fallbacks 0
// std::min and std::max return references, so the load has a choice within a choice of addresses.
#include "case.h"
#include <algorithm>

KERNEL void kernel(int n, double* a, const double* lowest) {
  for (int i = 0; i < n; i++)
    a[i] = std::max(lowest[i], std::min(a[i], 0.25));
}

int main() {
  double* a = random_doubles(200);
  kernel(200, a, random_doubles(200));
  PRINT(a, 200);
}
