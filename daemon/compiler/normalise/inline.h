#pragma once

#include <llvm/ADT/ArrayRef.h>

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Inlines each call in a loop that could then be part of a nest, and the small ones around the loops,
/// whatever their attributes say.
void inline_into_loops(llvm::ArrayRef<llvm::Function*> functions);

} // namespace perch::compiler
