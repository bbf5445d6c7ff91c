// expect: offload
// Every pair of awkward values through comparisons, division and narrowing. A NaN's bits are not compared.
#include "case.h"
#include <float.h>
#include <math.h>

enum { count = 12 };
static double values[count] = {0.0, -0.0,    1.0,     -3.0,   INFINITY, -INFINITY,
                               NAN, DBL_MAX, DBL_MIN, 5e-324, 1e-40,    0x1.000001p0};

KERNEL void kernel(double ratio[count][count], float narrow[count][count], int order[count][count],
                   const double* x) {
  for (int i = 0; i < count; i++)
    for (int j = 0; j < count; j++) {
      double quotient = x[i] / x[j], product = x[i] * x[j];
      ratio[i][j] = quotient == quotient ? quotient : 7;
      narrow[i][j] = product == product ? (float)product : 7;
      order[i][j] = (x[i] < x[j]) + 2 * (x[i] >= x[j]) + 4 * (x[i] != x[j]) + 8 * !(x[i] > x[j]);
    }
}

int main(void) {
  double ratio[count][count];
  float narrow[count][count];
  int order[count][count];
  kernel(ratio, narrow, order, values);
  PRINT(ratio, count);
  PRINT(narrow, count);
  PRINT(order, count);
}
