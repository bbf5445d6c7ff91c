// Processes that get only what others leave.
#pragma once

#include <sys/types.h>

#include <chrono>

namespace perch {

/// Gives a process or a thread, and those that it starts later, the lowest claim on cores and disks. There is
/// no way back. It does as much as the kernel allows.
void make_idle(pid_t process);

/// Puts a process, and those that it starts later, some nice levels behind this one. Each five leave it a
/// third of the weight. It does not take the core when it wakes.
void make_humble(pid_t process, unsigned levels);

/// How long the process has been ready to run, but without a core. Zero if the kernel does not say.
std::chrono::nanoseconds time_without_core(pid_t process);

/// The time on a steady clock, less this process's waits for a core if it has been made idle or humble. A
/// limit on it does not depend on how busy other programs keep the machine.
std::chrono::steady_clock::time_point own_time();

} // namespace perch
