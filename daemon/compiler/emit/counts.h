// Code that estimates how much a call has to do, for the choice of its route. It has no branches, and no
// result depends on it.
#pragma once

#include "daemon/compiler/emit/expressions.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

/// Doubles.
struct Volume {
  llvm::Value* outer; // The points in the set's first dimensions.
  llvm::Value* inner; // For each of those, the points in the rest.
};

/// Of the set's largest convex piece.
Volume estimate_volume(Expressions& expressions, const Nest& nest, const isl::set& set, unsigned outer);

/// The scalar instructions of all the instances of each statement, as doubles.
std::vector<llvm::Value*> estimate_operations(Expressions& expressions, const Nest& nest);

llvm::Value* total_of(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> doubles);

/// The elements of a box, as a double.
llvm::Value* volume_of(llvm::IRBuilder<>& builder, llvm::ArrayRef<Span> box);

} // namespace perch::compiler
