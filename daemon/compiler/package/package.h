// Stage 9: the functions that hold regions become a shared object, which shares all else with its host.
#pragma once

#include "daemon/compiler/reuse/parts.h"
#include "daemon/compiler/target.h"
#include "proto/artifact.h"

#include <llvm/IR/Module.h>

namespace perch::compiler {

/// The function that abi::Header::variants is to point at.
std::string variant_name(std::size_t region);

/// Fills in the artifact's native code, functions and imports. The module is of no use afterwards.
void package(llvm::Module& module, llvm::ArrayRef<llvm::Function*> replaced, const Target& target,
             Parts& parts, Artifact& artifact);

} // namespace perch::compiler
