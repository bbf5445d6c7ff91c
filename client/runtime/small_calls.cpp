#include "client/runtime/small_calls.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace perch {
namespace {

constexpr std::size_t most_probes = 8;

std::size_t lines_for_this_machine() {
  static constinit std::atomic<std::size_t> lines = 0;
  if (lines == 0)
    lines = std::bit_ceil<std::size_t>(std::clamp(2 * sysconf(_SC_NPROCESSORS_ONLN), 32L, 512L));
  return lines;
}

} // namespace

SmallCalls::SmallCalls() : lines_(lines_for_this_machine()), shift_(std::countl_zero(lines_.size()) + 1) {}

void SmallCalls::count_elsewhere(std::uintptr_t self) noexcept {
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    Line& line = lines_[(home_of(self) + probe) & (lines_.size() - 1)];
    std::uintptr_t owner = line.owner.load(std::memory_order_relaxed);
    if (owner == self || (owner == 0 && line.owner.compare_exchange_strong(owner, self)))
      return line.add_one();
  }
  homeless_.fetch_add(1, std::memory_order_relaxed);
}

std::uint64_t SmallCalls::total() const {
  std::uint64_t sum = homeless_;
  for (const Line& line : lines_)
    sum += line.calls;
  return sum;
}

} // namespace perch
