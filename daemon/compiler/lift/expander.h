#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>

namespace llvm {
class Loop;
class SCEV;
class SCEVAddRecExpr;
class SCEVNAryExpr;
} // namespace llvm

namespace perch::compiler {

/// Computes scalar evolutions in another function than the one that they describe. The code wraps and never
/// traps, so it may run where the original would not have.
class Expander {
public:
  using Leaf = std::function<llvm::Value*(llvm::Value*)>;
  using Iteration = std::function<llvm::Value*(const llvm::Loop*)>; // An i64 that counts from 0.

  /// Whatever the builder has written must dominate what it writes next.
  Expander(llvm::IRBuilder<>& builder, Leaf leaf, Iteration iteration)
      : builder_(builder), leaf_(std::move(leaf)), iteration_(std::move(iteration)) {}

  llvm::Value* expand(const llvm::SCEV* expression);

private:
  llvm::Value* compute(const llvm::SCEV* expression);
  llvm::Value* add(llvm::Value* a, llvm::Value* b);
  llvm::Value* extreme(const llvm::SCEVNAryExpr& expression, llvm::CmpInst::Predicate keeps_first);
  llvm::Value* recurrence(const llvm::SCEVAddRecExpr& expression);

  llvm::IRBuilder<>& builder_;
  Leaf leaf_;
  Iteration iteration_;
  llvm::DenseMap<const llvm::SCEV*, llvm::Value*> expanded_;
};

/// For a value that the lifter has no way to compute.
[[noreturn]] void decline_value(const llvm::Value& value);

} // namespace perch::compiler
