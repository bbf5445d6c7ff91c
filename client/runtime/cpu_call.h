// A call on the CPU route.
#pragma once

#include "client/cpu/habits.h"
#include "client/runtime/call.h"

namespace perch {

/// Runs the offer's CPU code, whose arrays have passed check_arrays, on up to `threads` threads. It settles
/// all that can fail before the first store, and counts no fallback. It must not be behind a shield, since
/// the code runs in the caller's floating-point mode.
Attempt<abi::Outcome> run_on_cpu(abi::Region& region, abi::Offer& offer, std::uint32_t threads,
                                 const cpu::Habits& habits, Stopwatch watch) noexcept;

} // namespace perch
