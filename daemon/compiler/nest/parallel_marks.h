// A guard against a fault in LLVM's vectoriser.
#pragma once

#include <llvm/IR/PassManager.h>

namespace perch::compiler {

/// The vectoriser merges strided accesses into wide ones, which moves them past their neighbours. In a loop
/// that is marked parallel it looks for no dependences first, not even within one iteration, of which the
/// mark says nothing. This takes the mark from the loops where that could matter, so it runs just before.
struct DropUnsafeParallelMarks : llvm::PassInfoMixin<DropUnsafeParallelMarks> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

} // namespace perch::compiler
