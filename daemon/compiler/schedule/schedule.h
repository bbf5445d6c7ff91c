// Stage 6: an order for the instances that brings parallel loops to the outside.
#pragma once

#include "daemon/compiler/analyse/analyse.h"

namespace perch::compiler {

/// If isl's scheduler runs out of its quota, the answer is the source's order, which may be parallel as it
/// is.
isl::schedule schedule(const Nest& nest, const Dependences& dependences);

} // namespace perch::compiler
