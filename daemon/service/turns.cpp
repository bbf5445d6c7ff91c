#include "daemon/service/turns.h"

#include "daemon/service/limits.h"

#include <algorithm>
#include <utility>

namespace perch {

CompileReply Turns::take(Claim& claim, const Attempt& attempt) {
  std::unique_lock lock(mutex_);
  // Each kind has a queue's length to itself, so that prefetches cannot shut others out.
  if (std::cmp_greater_equal(std::ranges::count(claims_, claim.prefetch_, &Claim::prefetch_), longest_queue))
    return {.error = "perchd is busy: its queue holds the limit of " + std::to_string(longest_queue) +
                     " compiles"};
  claims_.push_back(&claim);

  CompileReply reply;
  do {
    claim.cancel_ = false;
    share_slots();
    changed_.wait(lock, [&] { return closed_ || claim.running_; });
    if (closed_) {
      reply = {.error = "perchd was stopped before the compile began"};
    } else if (!claim.cancel_) {
      const bool idle = claim.prefetch_;
      lock.unlock();
      reply = attempt(idle, claim.cancel_);
      lock.lock();
    }
    claim.running_ = false;
  } while (!closed_ && claim.cancel_ && reply.status == CompileStatus::unavailable);

  std::erase(claims_, &claim);
  share_slots();
  return reply;
}

void Turns::share_slots() {
  std::size_t free = slots_;
  std::size_t soon_free = 0;
  for (const Claim* claim : claims_) {
    free -= claim->running_ ? 1 : 0;
    soon_free += claim->running_ && claim->cancel_ ? 1 : 0;
  }

  std::size_t left_waiting = 0; // Of those that are awaited.
  for (const bool prefetches : {false, true})
    for (Claim* claim : claims_) {
      if (claim->running_ || claim->prefetch_ != prefetches)
        continue;
      if (free > 0) {
        --free;
        claim->running_ = true;
      } else if (!prefetches) {
        ++left_waiting;
      }
    }

  // The newest has the least to lose.
  for (auto newest = claims_.rbegin(); newest != claims_.rend() && soon_free < left_waiting; ++newest)
    if (Claim& claim = **newest; claim.running_ && claim.prefetch_ && !claim.cancel_) {
      preempt(claim);
      ++soon_free;
    }
  changed_.notify_all();
}

void Turns::preempt(Claim& claim) {
  claim.cancel_ = true;
  ++preempted_;
}

void Turns::promote(Claim& claim) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(claim.prefetch_, false))
    return;
  if (claim.running_ && !claim.cancel_)
    preempt(claim);
  share_slots();
}

void Turns::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Claim* claim : claims_)
    claim->cancel_ = true;
  changed_.notify_all();
}

void Turns::describe(DaemonStatus& status) {
  const std::lock_guard lock(mutex_);
  status.compiling = std::ranges::count(claims_, true, &Claim::running_);
  status.queued = claims_.size() - status.compiling;
  status.prefetches = std::ranges::count(claims_, true, &Claim::prefetch_);
  status.preempted = preempted_;
}

} // namespace perch
