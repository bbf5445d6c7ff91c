#pragma once

#include "daemon/compiler/analyse/analyse.h"

namespace perch::compiler {

/// An array that each iteration of a loop writes before it reads only seems to make that loop sequential.
/// Where nothing else does, this moves its accesses to scratch with a copy for each iteration, and has the
/// last iteration that writes an element pass it on to the real array. `by_array` holds the dependences
/// through each array. True if the nest has changed.
bool expand_private_arrays(Nest& nest, Site& site, llvm::ArrayRef<Dependences> by_array);

} // namespace perch::compiler
