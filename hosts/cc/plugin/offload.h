#pragma once

#include <llvm/IR/Module.h>

namespace perch::cc {

/// The module to compile in this one's place, or null to leave it as it is. Prints the remarks and any
/// problem.
std::unique_ptr<llvm::Module> offload(llvm::Module& module);

} // namespace perch::cc
