// Stage 2: puts functions in the form in which Polly recognises loop nests.
#pragma once

#include <llvm/ADT/ArrayRef.h>

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Inlines what the functions' loops call, and canonicalises them. Each function still means the same. With
/// `exact_math`, each floating-point operation is rounded on its own, whatever the IR's flags would allow.
void normalise(llvm::ArrayRef<llvm::Function*> functions, bool exact_math);

} // namespace perch::compiler
