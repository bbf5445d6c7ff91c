// The standard containers, their iterators, and the algorithms over them.
#include "../../cases/case.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

using Doubles = std::vector<double>;
using Ints = std::vector<int>;
constexpr int length = 300, rows = 20, columns = 37;

KERNEL void sized_by_the_test(Doubles& y, const Doubles& x, double a) {
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = a * x[i] + y[i];
}

KERNEL void int_counter(Doubles& y, const Doubles& x) {
  for (int i = 1; i < x.size() - 1; i++) {
    y[i] = x[i - 1] + x[i + 1];
    y[i] -= 2 * x[i];
  }
}

KERNEL void unsigned_counter(Doubles* y, const Doubles* x) {
  for (unsigned i = 0; i != x->size(); i++)
    (*y)[i] *= x->data()[i];
}

// in: product
Doubles product(const Doubles& a, const Doubles& b, std::size_t n) {
  Doubles c(n * n);
  for (std::size_t i = 0; i < n; ++i)
    for (std::size_t k = 0; k < n; ++k)
      for (std::size_t j = 0; j < n; ++j)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
  return c;
}

double smooth(double left, double right) {
  return 0.3 * (left + right);
}

// The call is an invoke, because `next` has a destructor.
KERNEL void pending_destructor(Doubles& u) {
  Doubles next(u);
  for (std::size_t i = 1; i + 1 < u.size(); ++i)
    next[i] = smooth(u[i - 1], u[i + 1]);
  u.swap(next);
}

class Heat {
public:
  explicit Heat(const Doubles& start) : now_(start), next_(start) {}

  // in: Heat4step
  void step() {
    for (int y = 1; y < height_ - 1; ++y)
      for (int x = 1; x < width_ - 1; ++x) {
        next_[index(x, y)] = now_[index(x - 1, y)] + now_[index(x + 1, y)];
        next_[index(x, y)] += rate_ * (at(x, y - 1) + at(x, y + 1));
      }
    std::swap(now_, next_);
  }
  const Doubles& values() const { return now_; }

private:
  int index(int x, int y) const { return y * width_ + x; }
  double at(int x, int y) const noexcept { return now_[index(x, y)]; }

  int width_ = columns, height_ = rows;
  double rate_ = 0.1;
  Doubles now_, next_;
};

KERNEL void spans(std::span<double> y, std::span<const double> x) {
  for (std::size_t i = 0; i < x.size(); ++i)
    y[i] += x[i] * x[i];
}

KERNEL void subspans(std::span<double> all, std::size_t width) {
  for (std::size_t i = 0; i < all.size() / width; ++i)
    for (double& value : all.subspan(i * width, width))
      value += static_cast<double>(i);
}

KERNEL void arrays(std::array<std::array<double, columns>, rows>& a, const std::array<double, columns>& b) {
  for (auto& row : a)
    for (std::size_t j = 0; j < row.size(); ++j)
      row[j] -= b[j];
}

KERNEL void range_for(Doubles& v, double gain) {
  for (auto& x : v)
    x *= gain;
}

KERNEL void iterators(Doubles& y, const Doubles& x) {
  auto from = x.cbegin();
  for (auto to = y.begin() + 1; to != y.end(); ++to, ++from)
    *to += *from;
}

KERNEL void ordered_iterators(Doubles& y) {
  for (auto it = y.begin(); it < y.end(); it++)
    *it += static_cast<double>(it - y.begin());
}

KERNEL void reverse_iterators(Doubles& y, const Doubles& x) {
  std::size_t i = 0;
  for (auto it = x.rbegin(); it != x.rend(); ++it)
    y[i++] -= *it;
}

struct Particle {
  float position, speed, mass;
};

KERNEL void records(std::vector<Particle>& particles, float dt) {
  for (auto& [position, speed, mass] : particles)
    position += speed * dt / mass;
}

template <typename Body>
void for_each_index(std::size_t count, Body body) {
  for (std::size_t i = 0; i < count; ++i)
    body(i);
}

// in: for_each_index.*captures
void captures(Doubles& y, const Doubles& x, std::size_t width) {
  for_each_index(y.size() / width, [&](std::size_t i) {
    for (std::size_t j = 0; j < width; ++j) {
      y[i * width + j] += x[j];
      y[i * width + j] *= x[i];
    }
  });
}

// in: transform.*unary
void unary(Doubles& y, const Doubles& x, double gain) {
  std::transform(x.begin(), x.end(), y.begin(), [&](double value) { return gain * value; });
}

// in: transform.*plus
void binary(Doubles& y, const Doubles& x) {
  std::transform(x.begin(), x.end(), y.begin(), y.begin(), std::plus<>());
}

// in: for_each.*visit
void visit(Doubles& y, double low, double high) {
  std::for_each(y.begin(), y.end(), [=](double& value) { value = std::clamp(value, low, high); });
}

// in: accumulate
long sum(const Ints& v) {
  return std::accumulate(v.begin(), v.end(), 0L);
}

// in: inner_product
int dot(const Ints& a, const Ints& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 7);
}

KERNEL void row_algorithms(Ints& to, Ints& totals, const Ints& from, int width) {
  for (std::size_t i = 0; i < totals.size(); ++i) {
    auto source = from.begin() + i * width;
    auto target = to.begin() + i * width;
    std::fill(target, target + 3, -1);
    std::copy(source + 3, source + width, target + 3);
    totals[i] = std::accumulate(source, source + width, 0);
  }
}

KERNEL void extremes(Ints& a, Ints& b, int limit) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i] > b[i])
      std::swap(a[i], b[i]);
    b[i] = std::max(std::min(b[i], limit), 0);
  }
}

KERNEL void clamped_neighbours(Doubles& y, const Doubles& x) {
  const int n = static_cast<int>(x.size());
  for (int i = 0; i < n; ++i)
    y[i] = x[std::max(i - 1, 0)] + x[std::clamp(i + 2, 0, n - 1)];
}

template <typename T>
void print(const T& values) {
  PRINT(values.data(), values.size());
}

Doubles doubles(int count) {
  const double* data = random_doubles(count);
  return {data, data + count};
}

Ints ints(int count) {
  const int* data = random_ints(count);
  return {data, data + count};
}

int main() {
  Doubles x = doubles(length), y = doubles(length), grid = doubles(rows * columns), none;
  sized_by_the_test(y, x, 0.3);
  sized_by_the_test(none, none, 0.3);
  int_counter(y, x);
  unsigned_counter(&y, &x);
  print(product(x, y, 17));
  pending_destructor(y);
  spans(y, x);
  range_for(y, 0.7);
  range_for(none, 0.7);
  iterators(y, x);
  ordered_iterators(y);
  reverse_iterators(y, x);
  print(y);
  unary(y, x, 1.5);
  binary(y, x);
  visit(y, -0.5, 0.9);
  print(y);
  clamped_neighbours(y, x);
  print(y);

  Heat heat(grid);
  heat.step();
  heat.step();
  print(heat.values());
  subspans(grid, columns);
  captures(grid, x, columns);
  print(grid);

  std::array<std::array<double, columns>, rows> table;
  std::array<double, columns> line;
  memcpy(&table, grid.data(), sizeof table);
  memcpy(&line, x.data(), sizeof line);
  arrays(table, line);
  print(table);

  const auto* first = reinterpret_cast<Particle*>(random_floats(3 * length));
  std::vector<Particle> particles(first, first + length);
  records(particles, 0.1F);
  print(particles);

  Ints a = ints(rows * columns), b = ints(rows * columns), totals = ints(rows);
  printf("%ld %d\n", sum(a), dot(a, b));
  extremes(a, b, 200);
  print(a);
  print(b);
  row_algorithms(a, totals, b, columns);
  print(a);
  print(totals);
}
