#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Joins kernels of one loop body where each point of one uses only what the same point of the other wrote or
/// read. That saves a launch, and the element stays in a register.
std::vector<Kernel> fuse(const Nest& nest, const Dependences& dependences, std::vector<Kernel> kernels);

/// Renumbers the points along x to equal the last subscript of the kernel's main access, where they differ by
/// a constant. Tiles start at round points, so that access is then aligned.
void align_points(const Nest& nest, Kernel& kernel);

} // namespace perch::compiler
