#include "../../../cases/case.h"

void scaled_sum(int n, double* y, const double* x, const double* a);
void quotients(int n, float* y, const float* x);
void row_sums(int n, double* y, const double* a, const double* x);

int main(void) {
  enum { n = 100 };
  double* y = random_doubles(2 * n);
  row_sums(n, y, random_doubles(16 * n), random_doubles(16));
  scaled_sum(n, y, random_doubles(2 * n), random_doubles(2));
  PRINT(y, 2 * n);
  float* z = random_floats(2 * n);
  quotients(n, z, random_floats(2 * n));
  PRINT(z, 2 * n);
}
