// One submitted module's way to its artifact, in steps. The desk decides when each is taken.
#pragma once

#include "client/fetch/exchange.h"
#include "client/fetch/fetch.h"
#include "client/guest/sync.h"

#include <functional>

namespace perch {

struct Job {
  const DaemonAddress& daemon; // These three last as long as `deliver` does.
  const Log& log;
  const bool& released; // Under lock_state. The request still goes out, so that the cache is filled.
  CompileRequest request;
  bool disabled = false;
  std::function<void()> on_miss;        // Before any process is started.
  std::function<void(Fetched)> deliver; // At most once. It does not throw.
  Activity::Ticket undelivered;         // Dropped once the process may exit without losing the request.

  Key key;
  std::optional<Exchange> exchange; // Once it is with a courier.
};

/// Each step returns true if it has delivered, which ends the job.
bool look_nearby(Job& job) noexcept;
bool send_to_daemon(Job& job) noexcept;
bool hear_from_daemon(Job& job) noexcept;

} // namespace perch
