#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Adds to Site::code a function of the same type as `routes`, which it calls unless the nest has next to
/// nothing to do. It is inlined, and is all that a tiny call runs besides the original.
llvm::Function* emit_gate(const Nest& nest, const Site& site, llvm::Function& routes);

} // namespace perch::compiler
