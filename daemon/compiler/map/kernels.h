#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Makes a kernel of each outermost parallel part of the schedule, and a one-thread kernel of each sequential
/// stretch between them. Empty if nothing is parallel.
std::vector<Kernel> find_kernels(const Nest& nest, const Dependences& dependences,
                                 const isl::schedule& schedule);

} // namespace perch::compiler
