// expect: offload, max launches 30, max fallbacks 0
// A condition on data encloses a loop. Rows that it skips keep their values, and nothing in them is divided.
#include "case.h"

KERNEL void kernel(int form, int n, int m, double a[n][m], double* out, const int* wanted) {
  switch (form) {
  case 0:
    for (int i = 0; i < n; i++)
      if (wanted[i] > 0) {
        double sum = 0;
        for (int j = 0; j < m; j++)
          sum += a[i][j];
        out[i] = sum;
      }
    break;
  case 1:
    for (int i = 0; i < n; i++) {
      if (wanted[i] % 3 == 0)
        continue;
      for (int j = 0; j < m; j++) {
        int share = 1000 / (wanted[i] % 3);
        a[i][j] += share;
      }
    }
    break;
  case 2:
    for (int i = 0; i < n; i++) {
      double best = -7;
      int last = -1;
      if (out[i] > 0)
        for (int j = 0; j < m; j++)
          if (a[i][j] > best)
            best = a[i][j], last = j;
      out[i] = best + last;
    }
    break;
  case 3:
    for (int i = 0; i < n; i++)
      if (wanted[i] & 1)
        for (int j = 0; j < m; j++)
          if (a[i][j] > 0)
            for (int k = 0; k < m; k++)
              out[i] += a[i][k] * j;
    break;
  default:
    for (int i = 0; i < n; i++) {
      int steps = 0;
      if (wanted[i] < 0)
        for (; steps < m; steps++)
          a[i][steps] *= 2;
      out[i] += steps;
    }
  }
}

int main(void) {
  double *a = random_doubles(70 * 9), *out = random_doubles(70);
  int* wanted = random_ints(70);
  for (volatile int form = 0; form < 5; form++) {
    kernel(form, 70, 9, (void*)a, out, wanted);
    PRINT(a, 70 * 9);
    PRINT(out, 70);
  }
}
