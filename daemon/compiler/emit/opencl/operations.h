#pragma once

#include "daemon/compiler/emit/opencl/term.h"

namespace llvm {
class Instruction;
} // namespace llvm

namespace perch::compiler::opencl {

/// One instruction of a lowered kernel, with exactly its meaning. An address becomes the element that it
/// points at. `operands` has no callee. Declines what it does not know.
Term term_for(const llvm::Instruction& instruction, llvm::ArrayRef<Term> operands);

} // namespace perch::compiler::opencl
