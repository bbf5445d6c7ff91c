#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Picks x, y and z, in that order, from the `parallel` dimensions of `schedule`, which gives every instance
/// a point of its own. x is the one along which neighbouring threads touch the fewest sectors of memory.
std::vector<unsigned> choose_thread_dimensions(const Nest& nest, const isl::union_map& schedule,
                                               std::vector<unsigned> parallel);

} // namespace perch::compiler
