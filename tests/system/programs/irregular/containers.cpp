// The same in C++, where sizes and pointers are loaded from objects at each use.
#include "data.h"

#include <algorithm>
#include <complex>
#include <iostream>
#include <vector>

struct Sparse {
  std::vector<std::size_t> start;
  std::vector<int> column;
  std::vector<double> value;
};

// cpu, overlap 1, says "reads x"
KERNEL void product(const Sparse& a, const std::vector<double>& x, std::vector<double>& y) {
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = 0;
    for (std::size_t j = a.start[i]; j < a.start[i + 1]; ++j)
      y[i] += a.value[j] * x[a.column[j]];
  }
}

// cpu
KERNEL void ranks(const std::vector<std::size_t>& sorted, const std::vector<int>& keys, int* out) {
  for (std::size_t i = 0; i < keys.size(); ++i)
    out[i] = static_cast<int>(std::lower_bound(sorted.begin(), sorted.end(), keys[i]) - sorted.begin());
}

// both
KERNEL void julia(int n, const double* x, int* out) {
  for (int i = 0; i < n; ++i) {
    std::complex<double> z(x[i], 0.1);
    int count = 0;
    for (; count < 40 && z.real() < 2; ++count)
      z = z * z + std::complex<double>(0.3, 0.5);
    out[i] = count;
  }
}

// says "writes to a stream"
KERNEL void show(const std::vector<double>& y) {
  for (double each : y)
    std::cout << each << '\n';
}

int main() {
  constexpr int n = 120;
  const int* start = row_starts(n);
  const int* column = indices(start[n], n);
  const double* value = random_doubles(start[n]);
  const Sparse a{{start, start + n + 1}, {column, column + start[n]}, {value, value + start[n]}};
  std::vector<double> y(n);
  product(a, {value, value + n}, y);
  product(a, y, y);
  show(y);
  int* out = random_ints(start[n]);
  ranks(a.start, a.column, out);
  PRINT(out, start[n]);
  julia(n, value, out);
  PRINT(out, n);
}
