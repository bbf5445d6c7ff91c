#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Turns `if (x > a[j]) a[j] = x` into `a[j] = x > a[j] ? x : a[j]`, which can be an Update. No byte may be
/// written that the original leaves alone. So unless the nest writes the element elsewhere for certain, a
/// scalar takes its place in the loop, and is stored afterwards if it has changed.
void store_extremes_always(Nest& nest, Site& site);

} // namespace perch::compiler
