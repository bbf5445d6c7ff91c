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

/// Lets a limited number of threads be in the middle of something, in the order in which they came.
class Turnstile {
  struct Leave {
    void operator()(Turnstile* turnstile) const;
  };

public:
  using Turn = std::unique_ptr<Turnstile, Leave>;

  explicit constexpr Turnstile(std::uint32_t room) : admitted_(room), room_(room) {}

  /// Calls `before_waiting`, which must not throw, each time that it finds no room.
  [[nodiscard]] Turn enter(const auto& before_waiting) {
    const std::uint32_t place = arrived_++;
    for (std::uint32_t admitted = 0; static_cast<std::int32_t>(place - (admitted = admitted_)) >= 0;) {
      before_waiting();
      wait_while(admitted_, admitted);
    }
    return Turn(this);
  }

  /// For a forked child, which has none of the threads that were inside or waiting.
  void forget() { admitted_ = arrived_ + room_; }

private:
  Word arrived_ = 0; // Both wrap.
  Word admitted_;
  std::uint32_t room_;
};

} // namespace perch
