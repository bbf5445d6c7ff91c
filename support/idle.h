// Processes that get only what others leave.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>

namespace perch {

/// Gives a process or a thread, and those that it starts later, the lowest claim on cores and disks. There is
/// no way back. It does as much as the kernel allows.
void make_idle(pid_t process);

/// Puts a process, and those that it starts later, some nice levels behind this one. Each five leave it a
/// third of the weight. It does not take the core when it wakes.
void make_humble(pid_t process, unsigned levels);

/// How long a process and its descendants have been ready to run, but without a core.
class Starvation {
public:
  /// Call it often: what a descendant waits between the last call and its end is not counted. Zero if the
  /// kernel does not say.
  std::chrono::nanoseconds update(pid_t process);

private:
  std::map<pid_t, std::chrono::nanoseconds> seen_; // In the last call.
  std::chrono::nanoseconds total_{0};
};

/// The time on a steady clock, less this process's waits for a core if it has been made idle or humble. A
/// limit on it does not depend on how busy other programs keep the machine.
std::chrono::steady_clock::time_point own_time();

} // namespace perch
