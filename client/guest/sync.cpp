#include "client/guest/sync.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace perch {
namespace {

void wake(Word& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

} // namespace

bool wait_while(const Word& word, std::uint32_t value, Clock::time_point deadline) {
  while (word == value) {
    const std::int64_t left = std::chrono::nanoseconds(deadline - Clock::now()).count();
    if (left <= 0)
      return false;
    const timespec limit{.tv_sec = left / 1'000'000'000, .tv_nsec = left % 1'000'000'000};
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &limit, nullptr, 0);
  }
  return true;
}

void store_and_wake(Word& word, std::uint32_t value) {
  word = value;
  wake(word);
}

void Activity::Leave::operator()(Activity* activity) const {
  if (--activity->count_ == 0)
    wake(activity->count_);
}

Activity::Ticket Activity::enter() {
  ++count_;
  return Ticket(this);
}

bool Activity::wait_until_idle(Clock::time_point deadline) const {
  while (const std::uint32_t count = count_)
    if (!wait_while(count_, count, deadline))
      return false;
  return true;
}

void Turnstile::Leave::operator()(Turnstile* turnstile) const {
  ++turnstile->admitted_;
  wake(turnstile->admitted_);
}

} // namespace perch
