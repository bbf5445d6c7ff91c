// Bounds on a value over all the instances of one statement, which Site::bind computes ahead of the nest.
// They trust no flag of the IR's: where an operation may wrap, its result may be anything that fits its type.
#pragma once

#include "daemon/compiler/emit/expressions.h"

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class LoadInst;
class ScalarEvolution;
class SCEV;
} // namespace llvm

namespace polly {
class ScopStmt;
} // namespace polly

namespace perch::compiler {

class Lifter;

/// Two i128 values in `bind`. They bound the value taken as signed.
struct Interval {
  llvm::Value* least = nullptr;
  llvm::Value* greatest = nullptr;
};

/// What a value's interval rests on, from best to worst.
enum class Basis {
  fixed,    // No instance differs.
  counters, // It follows from the loops' bounds.
  scan,     // It takes a pass over an array of integers, such as the lengths of rows.
  type,     // It is probably far too wide.
};

class Intervals {
public:
  Intervals(Lifter& lifter, polly::ScopStmt& statement);

  const llvm::SCEV* evolution_of(llvm::Value* value) const;
  Basis basis_of(const llvm::SCEV* value);

  /// For a value whose basis is `fixed`.
  llvm::Value* fixed(const llvm::SCEV* value);
  Interval of(const llvm::SCEV* value);

  /// Whether the statement has an instance. If not, the intervals mean nothing.
  llvm::Value* runs();

  llvm::Value* wide(std::int64_t value);
  llvm::Value* is_within(Interval interval, llvm::Value* least, llvm::Value* greatest);
  Interval times(Interval a, Interval b);

  bool may_scan = false; // Otherwise such a value gets the interval of its type.

private:
  Basis judge(const llvm::SCEV* value);
  Basis judge(llvm::LoadInst& load);
  Interval compute(const llvm::SCEV* value);
  Interval of_leaf(const llvm::SCEV* leaf);
  Interval scan(llvm::LoadInst& load);
  Interval of_type(const llvm::SCEV* value);
  Interval unless(llvm::Value* valid, Interval interval, const llvm::SCEV* value);
  Interval remainder(Interval dividend, Interval divisor);
  const std::vector<Span>& box();
  llvm::Value* min(llvm::Value* a, llvm::Value* b);
  llvm::Value* max(llvm::Value* a, llvm::Value* b);

  Lifter& lifter_;
  polly::ScopStmt& statement_;
  llvm::ScalarEvolution& evolution_;
  llvm::IRBuilder<>& builder_;
  std::vector<Span> box_;
  llvm::DenseMap<const llvm::SCEV*, Basis> bases_;
  llvm::DenseMap<const llvm::SCEV*, Interval> intervals_;
};

} // namespace perch::compiler
