#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// How many of the `depth` outer loops, which are around all of its statements, no pair in `flow` crosses.
unsigned depth_not_crossed(const isl::union_map& flow, unsigned depth);

/// The loops, outermost first, that hold all of the scalar's uses, and that none of its values crosses.
std::vector<unsigned> private_loops(Nest& nest, unsigned scalar);

/// A scalar is one cell, so every loop that writes it seems sequential. This removes the writes that nothing
/// reads, and subscripts the scalar by the loops that no value of it crosses. Mapping folds it back into a
/// register where the schedule allows.
void expand_scalar(Nest& nest, unsigned index);

} // namespace perch::compiler
