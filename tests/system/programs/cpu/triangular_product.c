// plan: threads along x0 and x1, balanced\n +product S0
// The triangles are stored so that whatever lies right of the diagonal faults.
#include "shapes.h"

KERNEL void kernel(int n, double (*c)[1024], double (*a)[1024], double (*b)[1024]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = j; k <= i; k++)
        c[i][511 - i + j] += a[i][511 - i + k] * b[k][511 - k + j];
}

/// Row i ends at a page that faults, after i + 1 elements.
HELPER void* lower_triangle(int n) {
  volatile double* rows = (double*)map_pages(2L * n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j <= i; j++)
      rows[1024 * i + 511 - j] = random_real();
    protect_pages((char*)rows, 2L * i + 1, 1, PROT_NONE);
  }
  return (void*)rows;
}

HELPER void test(int n) {
  double (*c)[1024] = lower_triangle(n);
  kernel(n, c, lower_triangle(n), lower_triangle(n));
  for (int i = 0; i < n; i++)
    print_bytes("row", c[i], 512 * sizeof(double));
}

FOR_SIZES(test, 2, 41, 301)
