// Stage 7: cuts a schedule into kernels, and derives the transfers.
#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Declines a nest that has nothing parallel, or, unless `force`, one that can never be large enough to gain.
Plan map_to_gpu(const Nest& nest, const Dependences& dependences, const isl::schedule& schedule,
                const BlockLimits& limits, bool force);

} // namespace perch::compiler
