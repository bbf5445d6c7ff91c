// Turns a candidate's pieces into helpers (nest/helpers.h), and answers for what they read.
#pragma once

#include "daemon/compiler/detect/piece.h"

namespace perch::compiler {

class Lifter;

/// The helper takes the piece's arguments, then `inputs`, and then the start of each window.
struct LiftedPiece {
  llvm::Function* helper = nullptr;
  std::vector<llvm::Value*> inputs; // In Site::bind.
  std::vector<unsigned> windows;    // Of Nest::arrays.
  unsigned operations = 0;          // This and the next two as in Statement.
  bool uneven = false;
  std::optional<unsigned> trips;
};

/// Fills in Lifter::pieces. It adds parameters, so it comes before all that adopts a set.
void lift_pieces(Lifter& lifter, llvm::ArrayRef<const Piece*> pieces);

/// In simple instructions, on a CPU.
unsigned cost_of(const llvm::Instruction& instruction);

} // namespace perch::compiler
