// How many blocks a launch gets, as host code.
#pragma once

#include "daemon/compiler/emit/kernel.h"

namespace perch::compiler {

struct Grid {
  std::vector<Span> box;                  // As the kernel is told it.
  llvm::SmallVector<llvm::Value*> blocks; // Along x, y and z. Empty if the runtime is to choose.
  llvm::Value* shares = nullptr;          // The partial results of each accumulator's element.
  llvm::Value* suits = nullptr;           // Whether the variant is the one for these sizes.
};

/// `points` is not empty.
Grid grid_for(llvm::IRBuilder<>& builder, const Kernel& kernel, const Variant& variant,
              llvm::ArrayRef<Span> points, llvm::Value* multiprocessors);

/// For the kernel that follows a reducing one.
Grid grid_to_combine(llvm::IRBuilder<>& builder, const Kernel& kernel, Grid reducing);

} // namespace perch::compiler
