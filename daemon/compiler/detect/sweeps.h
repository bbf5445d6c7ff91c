#pragma once

#include "daemon/compiler/detect/cells.h"
#include "daemon/compiler/detect/piece.h"

namespace perch::compiler {

struct Sweeps {
  std::vector<PieceRead> reads;        // Of the loop itself.
  std::vector<llvm::Value*> arguments; // In its preheader.
  bool ends = true;                    // As in Piece.
};

/// Lists the loads that are neither cells nor invariant, and bounds those that step evenly.
Sweeps find_sweeps(llvm::Loop& loop, const Invariants& invariants, LoopAnalyses& analyses);

} // namespace perch::compiler
