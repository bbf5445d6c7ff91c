// Decides which compile gets a worker next.
//
// Requests that somebody awaits go first, in the order in which they came. A prefetch takes a slot only if
// none of those wants it, and its worker runs in the idle class. A process cannot leave that class without
// privilege, so the worker is ended and started again when somebody begins to await its key. It is ended too
// when an awaited request finds no free slot, which keeps the number of workers, and their memory, bounded.
#pragma once

#include "proto/control.h"
#include "proto/request.h"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace perch {

/// Any thread may call any method.
class Turns {
public:
  /// One key's call on the workers.
  class Claim {
  public:
    explicit Claim(bool prefetch) : prefetch_(prefetch) {}

  private:
    friend class Turns;
    bool prefetch_;
    bool running_ = false;
    std::atomic<bool> cancel_ = false;
  };

  /// Runs a worker, and gives up with `unavailable` once `cancel` is set.
  using Attempt = std::function<CompileReply(bool idle, const std::atomic<bool>& cancel)>;

  explicit Turns(unsigned slots) : slots_(slots) {}

  /// Waits for a slot and makes the attempt, again and again if it has to give way.
  CompileReply take(Claim& claim, const Attempt& attempt);

  /// Says that somebody awaits it now.
  void promote(Claim& claim);

  /// Cancels every attempt, and allows no more.
  void close();

  /// Fills in the fields about the queue.
  void describe(DaemonStatus& status);

private:
  void share_slots();
  void preempt(Claim& claim);

  const std::size_t slots_;
  std::mutex mutex_; // Guards all that follows, and the claims.
  std::condition_variable changed_;
  std::vector<Claim*> claims_; // Running or waiting, oldest first.
  std::uint64_t preempted_ = 0;
  bool closed_ = false;
};

} // namespace perch
