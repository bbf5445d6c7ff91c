#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Fills in the accumulators of a kernel whose points are independent but for their updates. Returns false if
/// some element is updated from several points and cannot be one: a point does more with it than update it,
/// or which element it is depends on a reduced dimension or on the step.
bool find_accumulators(const Nest& nest, Kernel& kernel);

} // namespace perch::compiler
