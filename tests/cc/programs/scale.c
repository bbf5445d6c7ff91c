#ifndef NAME
#define NAME scale
#endif

void NAME(long n, const double* x, double* y) {
  for (long i = 0; i < n; i++)
    y[i] = 3 * x[i] + y[i];
}
