#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// The shapes that are worth having for a kernel in lockstep, largest first.
std::vector<Shape> choose_shapes(const Nest& nest, const Kernel& kernel);

/// The shape with as few threads taken away as leaves it `threads` at most. Those along x go last.
Shape narrowed_to(Shape shape, unsigned threads);

/// The shape with the user's sizes in place of its own. Declines sizes that no kernel can have.
Shape with_choices(Shape shape, unsigned dimensions, const GpuChoices& choices, const BlockLimits& limits);

} // namespace perch::compiler
