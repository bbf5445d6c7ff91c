// expect: offload
// also: needs libdevice
// The last digits may differ from the C library's, so main counts the results that are close to its own.
#include "case.h"
#include <math.h>

static double formula(double x) {
  return sin(x * 20) + cos(x) * exp(x) + log(x + 2) + pow(x + 2, x) + exp2(x) + atan2(x, 0.5) + 8;
}

static float narrow_formula(float x) {
  return sinf(x * 20) + expf(x) + logf(x + 2) + tanhf(x) + 8;
}

KERNEL void kernel(int n, double* wide, float* narrow, const double* x) {
  for (int i = 0; i < n; i++) {
    wide[i] = formula(x[i]);
    narrow[i] = narrow_formula((float)x[i]);
  }
}

int main(void) {
  double *wide = random_doubles(150), *x = random_doubles(150);
  float* narrow = random_floats(150);
  volatile int close = 0;
  kernel(150, wide, narrow, x);
  for (int i = 0; i < 150; i++)
    close +=
        (fabs(wide[i] - formula(x[i])) < 1e-13) + (fabsf(narrow[i] - narrow_formula((float)x[i])) < 1e-5F);
  printf("%d of 300 are close\n", close);
}
