// What a kernel may touch.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace llvm {
class Function;
class GlobalValue;
class GlobalVariable;
} // namespace llvm

namespace perch::compiler {

using Reach = llvm::SetVector<const llvm::GlobalValue*>;

/// The root, and whatever its code or initial value names, and so on.
Reach reached_from(const llvm::GlobalValue& root);

struct VariableUse {
  llvm::SmallPtrSet<const llvm::Function*, 4> writers;
  bool escapes = false; // Its address may be stored, so that any kernel might read or write it.
};

VariableUse use_of(const llvm::GlobalVariable& variable);

} // namespace perch::compiler
