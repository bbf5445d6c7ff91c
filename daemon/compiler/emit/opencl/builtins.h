// Calls of OpenCL's own functions.
#pragma once

#include "daemon/compiler/emit/opencl/term.h"

namespace llvm {
class CallInst;
class Instruction;
} // namespace llvm

namespace perch::compiler::opencl {

Term builtin(const llvm::CallInst& instruction, llvm::ArrayRef<Term> operands);

/// Rounds towards zero, and saturates.
Term to_integer(const Term& real, CType type);

bool is_barrier(const llvm::Instruction& instruction);

/// Such as "item_x", for a call that tells a work-item's place. Empty for any other instruction.
std::string place_name(const llvm::Instruction& instruction);

} // namespace perch::compiler::opencl
