#pragma once

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class DominatorTree;
class Function;
class Instruction;
} // namespace llvm

namespace perch::compiler::opencl {

/// Whether it is a phi that its own block tests first of all, as a loop does its counter.
bool is_counter(const llvm::Instruction& instruction);

/// Lets a phi share one variable with its incoming values, where no two are needed at once. Each such value
/// maps to the one that stands for its group. A counter keeps a variable to itself.
using Leaders = llvm::DenseMap<const llvm::Instruction*, const llvm::Instruction*>;
Leaders coalesce(const llvm::Function& kernel, const llvm::DominatorTree& dominators);

} // namespace perch::compiler::opencl
