// A result that a function has just allocated holds nothing but zeros, if anything. So a nest with an alarm
// can write it in place: if a check fails, clearing it again is all that the original needs.
#pragma once

#include <llvm/ADT/SetVector.h>

namespace llvm {
class BasicBlock;
class DominatorTree;
class Value;
} // namespace llvm

namespace perch::compiler {

/// If `start` is such an allocation, or null, whenever the region is entered: its size in bytes. That value
/// is added to the function. Otherwise null.
llvm::Value* blank_bytes(llvm::Value& start, llvm::BasicBlock& entry,
                         const llvm::SetVector<llvm::BasicBlock*>& region,
                         const llvm::DominatorTree& dominators);

} // namespace perch::compiler
