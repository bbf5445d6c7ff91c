#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Turns `if (x > a[j]) a[j] = x` into `a[j] = x > a[j] ? x : a[j]`, which can be an Update. No byte may be
/// written that the original leaves alone, so the nest must write those elements somewhere else for certain.
void store_extremes_always(Nest& nest);

} // namespace perch::compiler
