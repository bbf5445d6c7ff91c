// Wakes one thread, which may be waiting for sockets too. All of it is under lock_state.
#pragma once

#include "client/guest/sync.h"
#include "support/descriptor.h"

#include <poll.h>

#include <mutex>
#include <optional>
#include <span>

namespace perch {

class Bell {
public:
  /// Gives up the lock while it waits. The last of `events` is for its own use. False if the time ran out.
  /// It may also return early.
  bool wait(std::unique_lock<std::mutex>& lock, std::span<pollfd> events,
            std::optional<std::chrono::milliseconds> limit);

  /// Does nothing unless the thread is waiting.
  void ring(std::unique_lock<std::mutex> lock);

  void put_away() { wire_ = {}; }

private:
  bool wait_alone(std::unique_lock<std::mutex>& lock, std::optional<std::chrono::milliseconds> limit);

  bool waiting_ = false;
  Word rung_ = 0;
  std::pair<Descriptor, Descriptor> wire_; // Only beside other sockets, so that a hit leaves none open.
};

} // namespace perch
