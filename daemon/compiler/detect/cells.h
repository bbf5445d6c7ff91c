// The memory that a loop reaches at addresses that it does not change, as in `y[i] += ...` or `j < row[i +
// 1]`. A piece gets such values as arguments and hands them back as results, so Polly sees ordinary accesses
// around its call.
#pragma once

#include "daemon/compiler/nest/loop_analyses.h"

#include <llvm/ADT/MapVector.h>

#include <optional>
#include <vector>

namespace perch::compiler {

/// An element that the loop writes.
struct FixedElement {
  llvm::Value* address = nullptr; // Ahead of the loop, as is the next.
  llvm::Value* initial = nullptr; // Null if the loop never reads it.
  llvm::Type* type = nullptr;
  bool always_written = false;
  std::vector<llvm::Instruction*> accesses;
};

struct Invariants {
  std::vector<FixedElement> cells;
  /// The loop's instructions whose values it does not change, each with a copy in its preheader.
  llvm::MapVector<llvm::Instruction*, llvm::Instruction*> copies;
};

/// Nothing, and no change, if the loop writes elsewhere too. The result is right for a region that holds the
/// loop's parent and whose guard finds no overlap between different arrays.
std::optional<Invariants> find_invariants(llvm::Loop& loop, LoopAnalyses& analyses);

/// True if the instruction runs whenever the loop is entered.
bool always_runs(const llvm::Instruction& instruction, const llvm::Loop& loop,
                 const llvm::DominatorTree& dominators);

} // namespace perch::compiler
