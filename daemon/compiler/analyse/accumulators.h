#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// In SSA form, a variable that a loop carries is a web of scalars with copies between them. This makes each
/// such web one scalar again, which a statement reads and writes in place. What is wanted of its final value
/// is copied after the loops.
void gather_accumulators(Nest& nest);

} // namespace perch::compiler
