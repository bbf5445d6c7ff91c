#pragma once

#include "cache/key.h"
#include "daemon/fleet/miss.h"
#include "daemon/service/turns.h"

#include <functional>
#include <map>
#include <memory>

namespace perch {

/// Is given a queued request's reply, on any thread and under the service's lock, so it must only pass it on.
using ReplyHandler = std::function<void(const std::shared_ptr<const CompileReply>&)>;

/// One compile, from its first request until its reply.
struct Job : Turns::Claim {
  struct Waiter {
    Priority priority;
    ReplyHandler on_reply;
  };

  // These are set before it is queued, and then stay as they are.
  Key key;
  CompileRequest request;
  Caller caller;        // Who asked first.
  std::string id;       // Of that request.
  bool renewal = false; // It makes a new generation, for a change of tunings. No request can join it.
  Turns::Clock::time_point arrived;

  Progress progress; // For the thread that runs it.

  // These are under the service's lock.
  std::map<std::uint64_t, Waiter> waiters; // By their tickets' numbers.
  std::uint64_t merged = 0;
  bool has_run = false;
};

} // namespace perch
