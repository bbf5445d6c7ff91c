#include "client/fetch/bell.h"

#include "client/guest/shield.h"

#include <sched.h>
#include <sys/socket.h>

namespace perch {
namespace {

constexpr int unwired_wait_ms = 5;

/// The kernel likes to run a woken thread at once, on the waker's processor, which would put the whole fetch
/// inside perch_submit. It never does that for a batch thread. Only the wait has that policy, so that no
/// program or thread inherits it.
class Politeness {
public:
  Politeness() : changed_(sched_getscheduler(0) == SCHED_OTHER && adopt(SCHED_BATCH)) {}
  Politeness(const Politeness&) = delete;
  Politeness& operator=(const Politeness&) = delete;
  ~Politeness() {
    if (changed_)
      adopt(SCHED_OTHER);
  }

private:
  static bool adopt(int policy) {
    const sched_param none{};
    return sched_setscheduler(0, policy, &none) == 0;
  }

  bool changed_;
};

} // namespace

bool Bell::wait_alone(std::unique_lock<std::mutex>& lock, std::optional<std::chrono::milliseconds> limit) {
  put_away();
  rung_ = 0;
  lock.unlock();
  const Politeness polite;
  return wait_while(rung_, 0, limit ? Clock::now() + *limit : Clock::time_point::max());
}

bool Bell::wait(std::unique_lock<std::mutex>& lock, std::span<pollfd> events,
                std::optional<std::chrono::milliseconds> limit) {
  waiting_ = true;
  bool in_time = true;
  if (events.size() == 1) {
    in_time = wait_alone(lock, limit);
  } else {
    if (!wire_.first)
      shielded([&] { wire_ = socket_pair().value_or(std::pair<Descriptor, Descriptor>()); });
    const int wire = wire_.first.get();
    events.back() = {wire, POLLIN, 0};
    lock.unlock();
    const Politeness polite;
    const int milliseconds = wire < 0 ? unwired_wait_ms : limit ? static_cast<int>(limit->count()) : -1;
    in_time = poll(events.data(), events.size(), milliseconds) != 0;
    if (char rings[16]; events.back().revents != 0)
      recv(wire, rings, sizeof rings, MSG_DONTWAIT);
  }
  lock.lock();
  waiting_ = false;
  return in_time;
}

void Bell::ring(std::unique_lock<std::mutex> lock) {
  if (!std::exchange(waiting_, false))
    return;
  if (wire_.second) {
    send(wire_.second.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    return;
  }
  lock.unlock();
  store_and_wake(rung_, 1);
}

} // namespace perch
