#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Replaces each field that is taken out of a struct value with what was put there. Numba passes arrays and
/// ranges around as nested struct values, through which LLVM's simplifier sees only one level.
void unpack_aggregates(llvm::Function& function);

} // namespace perch::compiler
