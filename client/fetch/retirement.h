// What becomes of an instance when its module is released. It is unloaded when its last owner lets go.
#pragma once

#include "client/fetch/instance.h"

namespace perch {

/// What the host says of the functions that it was given.
enum class Parting {
  may_call,  // At any time, for ever.
  calls_end, // None starts any more, and those that are running are marked.
};

/// Takes a share of an instance whose code may still run. Once for each instance.
void retire(const InstancePointer& instance, Parting parting) noexcept;

/// Lets go of those whose last calls have ended.
void reclaim_retired() noexcept;

} // namespace perch
