#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Fills in the members' references, and makes cells of the scalars and of the elements that a point reuses.
void route_references(const Nest& nest, const Kernel& kernel, llvm::ArrayRef<Placement> placements,
                      Lockstep& lockstep);

} // namespace perch::compiler
