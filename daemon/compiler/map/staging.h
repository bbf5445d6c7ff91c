#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Which of a phase's reads go through shared memory, and how many iterations of its long loop at a time.
/// Declines if the user's choices need more than a block has.
Staging plan_staging(const Nest& nest, const Kernel& kernel, const Phase& phase, const Shape& shape,
                     const GpuChoices& choices, long most_shared_bytes);

} // namespace perch::compiler
