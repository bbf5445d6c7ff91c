// Checks inside an inner loop that depends on data. The last call fails one, and must end as the original
// does.
#include "data.h"

KERNEL void newton(int n, const double* a, double* root) {
  for (int i = 0; i < n; i++) {
    double x = a[i];
    for (int step = 0; step < 50; step++) {
      if (x == 0) {
        printf("no slope at %d, after %a\n", i, root[i - 1]);
        exit(0);
      }
      double change = (x * x - a[i] * a[i] * 3) / (2 * x);
      x -= change;
      if (change * change < 1e-18)
        break;
    }
    root[i] = x;
  }
}

int main(void) {
  enum { n = 100 };
  double *a = doubles(n), *root = doubles(n);
  newton(n, a, root);
  PRINT(root, n);
  a[70] = 0;
  newton(n, a, doubles(n));
  return 1;
}
