#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace perch::compiler {

/// Scalar evolution, with all that it rests on. Valid until the function's control flow changes.
struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function& function)
      : dominators(function), loops(dominators), assumptions(function),
        library_impl(function.getParent()->getTargetTriple()), library(library_impl, &function),
        evolution(function, library, assumptions, dominators, loops) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::AssumptionCache assumptions;
  llvm::TargetLibraryInfoImpl library_impl;
  llvm::TargetLibraryInfo library;
  llvm::ScalarEvolution evolution;
};

} // namespace perch::compiler
