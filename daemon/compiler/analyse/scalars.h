#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// A scalar is one cell, so every loop that writes it seems sequential. This removes the writes that nothing
/// reads, and subscripts the scalar by the loops that no value of it crosses. Mapping folds it back into a
/// register where the schedule allows.
void expand_scalars(Nest& nest);

} // namespace perch::compiler
