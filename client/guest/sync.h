// Waiting that survives fork. A condition variable remembers waiters that a child does not have, and
// std::atomic::wait has no time limit, so these use futexes.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

namespace perch {

using Word = std::atomic<std::uint32_t>;
using Clock = std::chrono::steady_clock;

/// Sleeps while `word` holds `value`. False if the deadline came first.
bool wait_while(const Word& word, std::uint32_t value, Clock::time_point deadline = Clock::time_point::max());

void store_and_wake(Word& word, std::uint32_t value);

/// Counts the threads that are in the middle of something, so that another can wait for them.
class Activity {
  struct Leave {
    void operator()(Activity* activity) const;
  };

public:
  using Ticket = std::unique_ptr<Activity, Leave>;

  [[nodiscard]] Ticket enter();
  bool idle() const { return count_ == 0; }

  /// False if the deadline came first.
  bool wait_until_idle(Clock::time_point deadline = Clock::time_point::max()) const;

  /// For a forked child, which has none of the threads that were counted.
  void forget() { count_ = 0; }

private:
  Word count_ = 0;
};

} // namespace perch
