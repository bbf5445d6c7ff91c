// Counts calls that are over in nanoseconds. A shared counter would cost each of them a locked instruction,
// and a cache miss too if several threads call. So each thread claims a cache line of its own, once.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace perch {

/// Any thread may call anything here, even from a signal handler.
class SmallCalls {
public:
  SmallCalls();

  void count() noexcept {
    const auto self = reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
    Line& line = lines_[home_of(self)];
    if (line.owner.load(std::memory_order_relaxed) != self)
      return count_elsewhere(self);
    line.add_one();
  }

  std::uint64_t total() const;

private:
  struct alignas(64) Line {
    std::atomic<std::uintptr_t> owner = 0; // A new thread often gets an ended one's address, and so its line.
    std::atomic<std::uint64_t> calls = 0;
    void add_one() { calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
  };

  std::size_t home_of(std::uintptr_t thread) const { return (thread * 0x9e3779b97f4a7c15) >> shift_; }
  void count_elsewhere(std::uintptr_t self) noexcept;

  std::vector<Line> lines_;
  unsigned shift_;
  std::atomic<std::uint64_t> homeless_ = 0; // For the threads that found no line.
};

} // namespace perch
