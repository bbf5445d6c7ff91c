// Picks each call's route. A call that stays with the original takes no lock.
#pragma once

#include "client/runtime/region.h"

namespace perch {

/// Why no route can take this thread's calls of the region, if none can. Cheap, and never starts a driver.
std::optional<Fallback> known_obstacle(const abi::Region& region);

/// Whether a call with few operations may go to the original unseen. If so, it is counted.
bool turn_away_small_call(abi::Region& region) noexcept;

/// As abi::Runtime::route. Code of version 1 cannot tell when the original has ended, so that is not timed.
abi::Outcome dispatch(abi::Region& region, abi::Offer& offer, bool can_time_original) noexcept;

} // namespace perch
