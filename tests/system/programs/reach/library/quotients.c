#include "../../../cases/case.h"

KERNEL void kernel(int n, double _Complex* y, const double _Complex* x) {
  for (int i = 0; i < n; i++)
    y[i] /= x[i];
}

int main(void) {
  double* y = random_doubles(200);
  kernel(100, (double _Complex*)y, (double _Complex*)random_doubles(200));
  PRINT(y, 200);
}
