#pragma once

#include "daemon/compiler/kernels/interface.h"
#include "daemon/compiler/target.h"

namespace perch::compiler {

/// Readies the functions for the optimiser, however clang left them, and links in what they use of libdevice.
void prepare_functions(llvm::Module& module, const Target& target);

/// Rejects an optimised module whose kernels need a function or variable that nothing will supply.
void check_defined(const llvm::Module& module, const Interface& interface, const Target& target);

} // namespace perch::compiler
