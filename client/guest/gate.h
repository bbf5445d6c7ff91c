// Keeps libperch out of another library while exit takes that library apart.
#pragma once

#include "client/guest/sync.h"

namespace perch {

class Gate {
public:
  explicit constexpr Gate(std::chrono::seconds patience) : patience_(patience) {}

  /// Leave to call the library. Null once the gate has closed.
  [[nodiscard]] Activity::Ticket enter();

  /// Waits for the tickets, but not beyond its patience: a library that hangs must not keep the process
  /// alive. It does nothing in a forked child, which has none of their holders.
  void close() noexcept;

  bool is_closed() const { return closed_; }
  bool is_empty() const { return inside_.idle(); }

private:
  std::chrono::seconds patience_;
  Activity inside_;
  std::atomic<bool> closed_ = false;
};

} // namespace perch
