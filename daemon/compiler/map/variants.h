#pragma once

#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// Gives each kernel its variants, and the placements the alignment and the room that those need.
void add_variants(const Nest& nest, Plan& plan);

/// Whether the user has said how to tile. A kernel that shares no reduction is then tiled so, at any size.
bool asks_for_tiles(const GpuChoices& choices);

} // namespace perch::compiler
