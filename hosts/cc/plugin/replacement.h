#pragma once

#include "proto/artifact.h"

#include <llvm/IR/Module.h>

namespace perch::cc {

/// Artifact::host_module, in the original's context and with the runtime in it. Null if there is no region.
Result<std::unique_ptr<llvm::Module>> read_replacement(const llvm::Module& original,
                                                       const Artifact& artifact);

/// A pass cannot swap its module for another, so this moves the globals and metadata across.
void take_contents(llvm::Module& module, llvm::Module& replacement);

} // namespace perch::cc
