// The process's one crew, and where its helpers come from. Any thread may call anything here.
#pragma once

#include "client/cpu/crew.h"

#include <string>

namespace perch::cpu {

/// For a program that has no libperch-threads.so. It must come before all else here.
void use_plain_threads();

/// How many threads a call with these habits may have now, itself included: no more than its processors, the
/// control groups' quota, and each limit that is not 0. One if another call has the crew, or if there are
/// none.
std::uint32_t threads_allowed(const Habits& habits, std::initializer_list<std::uint32_t> limits);

/// Null if threads are known not to be had. The thread library is loaded once plain threads have been started
/// many times, or with `wait` at once.
Crew* find_crew(bool wait);

/// Why there are no threads. Empty unless that is known.
std::string why_no_threads();

} // namespace perch::cpu
