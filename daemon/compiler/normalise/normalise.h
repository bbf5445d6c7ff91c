// Stage 2: puts functions in the form in which Polly recognises loop nests.
#pragma once

#include "proto/request.h"

#include <llvm/ADT/ArrayRef.h>

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Inlines what the functions' loops call, and canonicalises them. Each function still means the same.
void normalise(llvm::ArrayRef<llvm::Function*> functions, const CompileOptions& options);

} // namespace perch::compiler
