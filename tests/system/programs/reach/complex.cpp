// Complex numbers, as C has them and as C++ does. Each kernel meets infinities, NaNs, zeros and extremes.
#include "../../cases/case.h"

#include <cmath>
#include <complex>
#include <limits>

KERNEL void c_product(int n, double _Complex* y, const double _Complex* x, double _Complex a) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * y[i] + a;
}

KERNEL void c_float_product(int n, float _Complex* y, const float _Complex* x, float _Complex a) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * y[i] + a;
}

KERNEL void c_quotient(int n, double _Complex* y, const double _Complex* x) {
  for (int i = 0; i < n; i++)
    y[i] /= x[i];
}

KERNEL void float_quotient(int n, std::complex<float>* y, const std::complex<float>* x) {
  for (int i = 0; i < n; i++)
    y[i] = y[i] / x[i];
}

KERNEL void matrix_product(int n, std::complex<double>* c, const std::complex<double>* a,
                           const std::complex<double>* b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      std::complex<double> sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * std::conj(b[j * n + k]);
      c[i * n + j] = sum;
    }
}

KERNEL void butterflies(int n, std::complex<float>* x, const std::complex<float>* w) {
  for (int i = 0; i < n; i++) {
    std::complex<float> t = w[i] * x[i + n];
    x[i + n] = x[i] - t;
    x[i] += t * 0.5F + std::complex<float>(std::norm(t), t.imag());
  }
}

/// The sign and payload of a NaN may differ.
template <typename Real>
void print(const Real* values, int count) {
  auto* plain = (volatile Real*)malloc(count * sizeof(Real));
  for (int i = 0; i < count; i++)
    plain[i] = std::isnan(values[i]) ? 12345 : values[i];
  PRINT((Real*)plain, count);
}

constexpr int specials = 9, pairs = specials * specials * specials * specials, count = pairs + 3000;

/// Every pair of special values from the two sides, and then values of every magnitude.
template <typename Real>
Real* operands(int side) {
  using Limits = std::numeric_limits<Real>;
  const Real special[specials] = {0,
                                  -Real(0),
                                  1.7F,
                                  Limits::infinity(),
                                  -Limits::infinity(),
                                  Limits::quiet_NaN(),
                                  -Limits::max(),
                                  Limits::min(),
                                  3 * Limits::denorm_min()};
  auto* values = (volatile Real*)malloc(2 * count * sizeof(Real));
  for (int i = 0; i < count; i++)
    for (int part = 0, rest = side ? i / (specials * specials) : i; part < 2; part++, rest /= specials) {
      int range = i % 3 ? 2 * Limits::max_exponent + 60 : 8;
      values[2 * i + part] = i < pairs
                                 ? special[rest % specials]
                                 : std::ldexp(Real(random_real()), int(random_bits() % range) - range / 2);
    }
  return (Real*)values;
}

int main() {
  double *x = operands<double>(0), *y = operands<double>(1), *z = operands<double>(1);
  c_product(count, (double _Complex*)y, (double _Complex*)x, -0.0);
  print(y, 2 * count);
  c_quotient(count, (double _Complex*)z, (double _Complex*)x);
  print(z, 2 * count);

  float *u = operands<float>(0), *v = operands<float>(1), *w = operands<float>(1);
  c_float_product(count, (float _Complex*)v, (float _Complex*)u, -0.0F);
  print(v, 2 * count);
  float_quotient(count, (std::complex<float>*)w, (std::complex<float>*)u);
  print(w, 2 * count);
  butterflies(count / 2, (std::complex<float>*)u, (std::complex<float>*)w);
  print(u, 2 * count);

  constexpr int n = 19;
  double *a = random_doubles(2 * n * n), *b = random_doubles(2 * n * n);
  a[40] = a[41] = b[100] = INFINITY;
  matrix_product(n, (std::complex<double>*)y, (std::complex<double>*)a, (std::complex<double>*)b);
  print(y, 2 * n * n);
}
