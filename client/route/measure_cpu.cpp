#include "client/route/measure.h"

#include <emmintrin.h>

#include <algorithm>
#include <ctime>
#include <numeric>
#include <vector>

namespace perch {
namespace {

/// This thread's own, so that a busy machine does not look like a slow one.
double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

double best_of_three(const auto& prepare, const auto& work) {
  double best = closed;
  for (int i = 0; i < 3; ++i) {
    prepare();
    const double start = thread_seconds();
    work();
    best = std::min(best, thread_seconds() - start);
  }
  return best;
}

/// Makes the compiler produce the value, and forget what it knows of memory.
void use(const auto& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// Half is a loop that vectorises, and half a sum that must wait for each addition.
std::uint64_t measure_operations() {
  constexpr std::size_t length = 1024;
  constexpr int passes = 200;
  constexpr double operations_per_element = 7 + 6; // As the compiler counts those two loops.
  const std::vector<double> x(length, 0.5);
  std::vector<double> y(length, 1);
  const auto work = [&] {
    for (int pass = 0; pass < passes; ++pass) {
      std::ranges::transform(x, y, y.begin(), [](double a, double b) { return a + 0.5 * b; });
      use(y.front());
      use(std::inner_product(x.begin(), x.end(), y.begin(), 0.0));
    }
  };
  return rate_of(operations_per_element * length * passes, best_of_three([] {}, work));
}

/// Flushing a small buffer is far cheaper than faulting in one that is larger than the caches.
std::uint64_t measure_bytes() {
  constexpr std::size_t bytes = 1U << 20;
  constexpr std::size_t words_per_line = 8;
  const std::vector<std::uint64_t> words(bytes / sizeof(std::uint64_t), 1);
  const auto flush = [&] {
    for (std::size_t i = 0; i < words.size(); i += words_per_line)
      _mm_clflush(&words[i]);
    _mm_mfence();
  };
  return rate_of(bytes, best_of_three(flush, [&] {
                   use(std::accumulate(words.begin(), words.end(), std::uint64_t{0}));
                 }));
}

} // namespace

CpuRates measure_cpu() {
  return {measure_operations(), measure_bytes()};
}

} // namespace perch
