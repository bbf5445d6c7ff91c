// Living in a process that may fork or exit at any moment.
//
// libperch is linked so that dlclose never unmaps it, and none of its globals has a destructor. So its
// threads are never joined, and can be left running when the process ends.
#pragma once

#include "client/guest/sync.h"

#include <functional>
#include <mutex>

namespace perch {

/// Installs the fork handlers, once. Call it before anything else here.
void watch_for_fork();

/// The one lock on libperch's shared state, which fork takes too. It is held for moments only: never while
/// waiting, and never across a call to the host, the driver or the dynamic loader.
[[nodiscard]] std::unique_lock<std::mutex> lock_state();

/// How many forks lie between this process and the one that called watch_for_fork.
std::uint32_t fork_depth();

/// Makes fork wait, for half a second at most, while this thread is in code whose state a child must not
/// inherit half changed, such as SQLite or the dynamic loader.
[[nodiscard]] Activity::Ticket postpone_fork();

/// Whether this process comes from a fork that stopped waiting.
bool fork_was_untidy();

/// Makes exit wait, for a quarter of a second at most.
[[nodiscard]] Activity::Ticket postpone_exit();

/// For an exit handler: notes that the process is exiting, and waits for the tickets of both kinds.
void wind_down();
bool is_exiting();

/// Runs `work` on a detached thread with all signals blocked. False if there is no thread to be had.
bool start_thread(const char* name, std::function<void()> work);

} // namespace perch
