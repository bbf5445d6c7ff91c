// For a process that inherits orphans: process 1, or a subreaper.
#pragma once

#include "support/spawn.h"

namespace perch {

bool inherits_orphans();

/// Starts a program below a process that stays, to be the parent of all that it leaves behind. Call it with
/// all signals blocked. Zero, or an errno value.
int start_under_keeper(const Spawn& spawn);

} // namespace perch
