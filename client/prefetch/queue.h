// A client's prefetches. One thread, which lives only while there is work, keeps a few couriers under way.
#pragma once

#include "client/api/settings.h"
#include "client/guest/process.h"
#include "perch/perch.h"

#include <deque>
#include <optional>

namespace perch {

struct Prefetch {
  std::string name;                      // An absolute path, unless there is a request.
  std::optional<CompileRequest> request; // For a module in memory.
};

struct PrefetchQueue {
  const std::shared_ptr<const Settings> settings;
  const std::uint32_t fork_depth = perch::fork_depth(); // A child starts a queue of its own.
  Word busy = 0;                                        // Whether the thread lives. Set under lock_state.

  // The rest is under lock_state.
  std::deque<Prefetch> waiting;
  perch_prefetch_counts counts{};
  std::optional<CompileReply> first_failure; // Since the host was last told of one.
  bool dropped = false;
};

/// False if no thread could be started.
bool add_prefetch(const std::shared_ptr<PrefetchQueue>& queue, Prefetch prefetch);

/// Forgets what is waiting. What the daemon has been sent goes on.
void drop_prefetches(PrefetchQueue& queue);

} // namespace perch
