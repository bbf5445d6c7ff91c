#pragma once

#include "daemon/compiler/emit/expressions.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Asks the runtime whether a variant is to take the call, and if so returns what that does. It belongs in
/// the function that has the site's arguments, after the guard.
void emit_pick(const Nest& nest, Expressions& expressions, llvm::Value* region, llvm::Value* inputs);

} // namespace perch::compiler
