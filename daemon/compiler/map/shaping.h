#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// The shapes that are worth having for a kernel in lockstep, largest first.
std::vector<Shape> choose_shapes(const Nest& nest, const Kernel& kernel);

/// The shape with the user's sizes in place of its own. Declines sizes that no kernel can have.
Shape with_choices(Shape shape, unsigned dimensions, const GpuChoices& choices);

} // namespace perch::compiler
