#include "../../../cases/case.h"

#include <complex.h>

KERNEL void kernel(int n, double polar[][2], float single[][2], const double complex* x,
                   const float complex* y) {
  for (int i = 0; i < n; i++) {
    polar[i][0] = cabs(x[i]);
    polar[i][1] = carg(x[i]);
    single[i][0] = cabsf(y[i]);
    single[i][1] = cargf(y[i]);
  }
}

int main(void) {
  double complex* x = (double complex*)random_doubles(200);
  float complex* y = (float complex*)random_floats(200);
  double polar[100][2];
  float single[100][2];
  x[70] = 3 + 4 * I;
  y[70] = 5 - 12 * I;
  kernel(100, polar, single, x, y);
  printf("%.4f %.4f %.4f %.4f\n", polar[70][0], polar[70][1], single[70][0], single[70][1]);
}
