#pragma once

#include "daemon/compiler/analyse/analyse.h"

namespace perch::compiler {

/// In `for (j…) a[j] -= a[k]`, only the iteration j = k ties the others to an order. This splits the
/// statements of such a loop into those before that *pivot*, at it and after it, which are each parallel.
/// `by_array` holds the dependences through each array. True if the nest has changed.
bool split_at_pivots(Nest& nest, llvm::ArrayRef<Dependences> by_array);

} // namespace perch::compiler
