// Remarks go through LLVM, so -Rpass=perch, -Rpass-missed=perch and optimisation records work as for any
// pass.
#pragma once

#include "proto/artifact.h"

#include <llvm/IR/Module.h>

namespace perch::cc {

void emit_remarks(const llvm::Module& module, llvm::ArrayRef<Remark> remarks);

/// Says, at the first function with a loop, why none is offloaded.
void emit_obstacle(const llvm::Module& module, const std::string& obstacle);

} // namespace perch::cc
