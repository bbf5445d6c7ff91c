#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Gives each kernel its variants, and the placements the alignment and the room that those need.
void add_variants(const Nest& nest, Plan& plan);

} // namespace perch::compiler
