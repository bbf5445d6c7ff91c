#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Where one array lives and what of it crosses, given the plan's schedule and kernels.
Placement place(const Nest& nest, const Dependences& dependences, const Plan& plan, unsigned array);

} // namespace perch::compiler
