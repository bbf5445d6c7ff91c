// Which functions can be replaced. The ORC layer, which is built apart, applies the same two tests.
#pragma once

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Function.h>

namespace perch {

inline bool holds_loop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

/// The registers that carry such a value depend on the CPU features, which an artifact need not share.
inline bool holds_wide_vector(const llvm::Type* type) {
  return type->getPrimitiveSizeInBits().getKnownMinValue() > 128 ||
         llvm::any_of(type->subtypes(), holds_wide_vector);
}

} // namespace perch
