// The three ways in which a region makes sure of a condition.
//
//   affine   i - 1 >= 0, j < size    The guard works out whether it holds in every iteration.
//   fixed    scale != 0.0            The guard evaluates it.
//   on data  b[i] != 0.0             The nest sets its alarm where it fails, and the results are then
//   dropped.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include <vector>

namespace llvm {
class DominatorTree;
class LoopInfo;
class Region;
class ScalarEvolution;
class SCEV;
} // namespace llvm

namespace perch::compiler {

/// A candidate's blocks, with the function's analyses.
struct Scope {
  llvm::Region& region;
  llvm::LoopInfo& loops;
  llvm::ScalarEvolution& evolution;
  const llvm::DominatorTree& dominators;
};

/// `value` is `expected` whenever `place` is reached.
struct Claim {
  llvm::Value* value = nullptr;
  bool expected = true;
  llvm::Instruction* place = nullptr;
};

struct Comparison {
  llvm::CmpInst::Predicate predicate;
  const llvm::SCEV* left;
  const llvm::SCEV* right;
};

/// One of the comparisons holds whenever the block runs.
struct Clause {
  llvm::BasicBlock* block = nullptr;
  std::vector<Comparison> any_of;
};

struct Conditions {
  std::vector<Clause> affine;
  llvm::SmallSetVector<llvm::LoadInst*, 4> loads; // Those of the region that the clauses take for constants.
  std::vector<Claim> fixed;
};

/// Claims that together say the same.
std::vector<Claim> conjuncts_of(const Claim& claim);

/// Changes nothing, and answers false, unless the claim is a clause of affine comparisons.
bool add_affine(const Scope& scope, const Claim& claim, Conditions& conditions);

/// True if the value can be computed ahead of the region, without reading memory.
bool is_fixed(const Scope& scope, const llvm::Value& value);

/// Stands for the alarm until the nest is lifted.
inline constexpr const char* alarm_name = "perch.alarm";

/// Adds `alarm |= value != expected`, which later stages take for a reduction like any other.
llvm::StoreInst* raise_alarm_unless(const Claim& claim);

} // namespace perch::compiler
