// Loops with side exits. Each kernel is called once so that its checks pass, and once so that one fails part
// of the way through.
#include "../../cases/case.h"

#include <cassert>
#include <stdexcept>
#include <vector>

#define UNLIKELY(condition) __builtin_expect(condition, 0)

KERNEL void vector_at(std::vector<double>& y, const std::vector<double>& x, int n) {
  for (int i = 0; i < n; i++)
    y.at(i) += 2 * x.at(i);
}

KERNEL void rows_checked(int n, int m, unsigned columns, double* a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      if (static_cast<unsigned>(j + 1) >= columns)
        throw std::out_of_range(std::to_string(i) + " " + std::to_string(j));
      a[i * m + j] += i - j;
    }
}

KERNEL int by_scalar(int n, double* a, double divisor) {
  for (int i = 0; i < n; i++) {
    a[i] += 1;
    if (UNLIKELY(divisor == 0))
      return -1;
    a[i] /= divisor;
  }
  return 0;
}

KERNEL int by_element(int n, int* a, const int* b) {
  for (int i = 0; i < n; i++) {
    if (UNLIKELY(b[i] == 0))
      return i;
    a[i] = a[i] / b[i] + 1;
  }
  return -1;
}

// The check depends on what the nest has written, and only a triangle is written.
KERNEL void eliminate(int n, double* a) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++) {
        if (a[k * n + k] == 0)
          throw std::domain_error(std::to_string(k));
        a[i * n + j] -= a[i * n + k] * a[k * n + j] / a[k * n + k];
      }
}

KERNEL long sum_positive(int n, const int* a) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    if (a[i] < 0)
      throw std::range_error(std::to_string(sum));
    sum += a[i];
  }
  return sum;
}

// The check is a statement of its own, which writes nothing.
KERNEL void validated(int n, const int* weights, double* c, const double* a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) {
        if (weights[k * n + j] < 0)
          throw std::domain_error(std::to_string(k));
        c[i * n + j] += a[i * n + k] * a[k * n + j];
      }
}

// The zero is all that keeps this from running off its page.
KERNEL int until_zero(int n, const int* from, int* to) {
  for (int i = 0; i < n; i++) {
    if (UNLIKELY(from[i] == 0))
      return i;
    to[i] = from[i] + 1;
  }
  return -1;
}

KERNEL void asserted(int n, int size, const double* a, double* b) {
  for (int i = 1; i < n; i++) {
    assert(i - 1 >= 0 && i < size);
    b[i] = a[i] - a[i - 1];
  }
}

// Only the check ends a row whose length is negative.
KERNEL void endless(int n, int length, int size, double* a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j != length; j++) {
      if (j >= size)
        throw std::out_of_range("endless");
      a[i * 40 + j] += 1;
    }
}

template <typename Call>
void attempt(const Call& call) {
  try {
    call();
  } catch (const std::exception& error) {
    printf("%s\n", error.what());
  }
}

template <typename T>
void show(const std::vector<T>& values) {
  PRINT(values.data(), values.size());
}

template <typename T>
std::vector<T> counting(int n) {
  std::vector<T> values(n);
  for (int i = 0; i < n; i++)
    values[i] = 1 + i * 7 % 23;
  return values;
}

int main() {
  constexpr int n = 40;
  for (const bool fails : {false, true}) {
    auto a = counting<double>(n * n);
    auto b = counting<double>(fails ? n * n / 2 : n * n);
    attempt([&] { vector_at(a, b, n * n); });
    show(a);
    attempt([&] { rows_checked(n, n, fails ? n : n + 1, a.data()); });
    show(a);
    attempt([&] { endless(n, fails ? -1 : n, n, a.data()); });
    show(a);
    printf("%d\n", by_scalar(n * n, a.data(), fails ? 0 : 4));
    show(a);
    asserted(n * n / 2, n * n / 2, a.data(), b.data());
    show(b);

    for (int i = 0; i < n * n; i++)
      a[i] = i % (n + 1) == 0 ? 8 : i % n == 2 || i / n == 2 || i < n ? 0 : i % 3;
    a[2 * n + 2] = fails ? 0 : 8;
    attempt([&] { eliminate(n, a.data()); });
    show(a);

    auto c = counting<int>(n * n);
    auto d = counting<int>(n * n);
    d[1000] = fails ? 0 : 5;
    printf("%d\n", by_element(n * n, c.data(), d.data()));
    show(c);
    c[700] = fails ? -1 : 1;
    attempt([&] { printf("%ld\n", sum_positive(n * n, c.data())); });
    auto product = counting<double>(n * n);
    attempt([&] { validated(n, c.data(), product.data(), a.data()); });
    show(product);

    auto* page =
        static_cast<int*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(page + 1024, 4096, PROT_NONE);
    for (int i = 0; i < 1024; i++)
      page[i] = fails && i == 1023 ? 0 : 1 + i;
    printf("%d\n", until_zero(fails ? n * n : 1024, page, c.data()));
    show(c);
  }
}
