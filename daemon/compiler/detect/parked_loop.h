#pragma once

#include "daemon/compiler/detect/cells.h"
#include "daemon/compiler/detect/piece.h"

namespace perch::compiler {

/// A loop that has been taken out of its function, and what stands in for it there.
struct ParkedLoop {
  llvm::Function* holder = nullptr; // Its arguments are the last of the call's.
  std::vector<std::pair<llvm::PHINode*, llvm::WeakVH>> results;
  std::vector<llvm::StoreInst*> stores;    // Of the cells.
  std::vector<llvm::BranchInst*> branches; // Around such stores.
};

/// Replaces a loop with the piece's call. The analyses are stale afterwards.
ParkedLoop park(llvm::Loop& loop, const Invariants& invariants, LoopAnalyses& analyses, Piece& piece);

/// Puts the loop back in the place of the call, and returns its blocks.
std::vector<llvm::BasicBlock*> unpark(const ParkedLoop& parked, llvm::CallInst& call);

} // namespace perch::compiler
