// A piece is code that no polyhedral model can express, but that one statement can hold: an inner loop whose
// trip count depends on data, or a load whose address does. Polly is shown a call in its place, which claims
// to touch no memory. The callee writes none, and lifting must answer for each of its reads.
#pragma once

#include "daemon/compiler/remarks.h"

#include <llvm/IR/Instructions.h>

namespace perch::compiler {

/// The addresses that a load steps through in one call. They are among the call's arguments.
struct Sweep {
  /// The argument that is the least address. Then come the greatest, and for each loop a step in bytes and a
  /// number of steps. The addresses are right if those are not so large that the sum wraps.
  unsigned first = 0;
  unsigned loops = 0;
  bool firm = false;  // No number of steps is negative in a call that is made.
  bool whole = false; // The load reaches both ends in every call.
};

struct PieceRead {
  llvm::LoadInst* load = nullptr; // In the model.
  std::optional<Sweep> sweep;
};

struct Piece {
  llvm::CallInst* call = nullptr;  // It may not return, so no clean-up removes it.
  llvm::Function* model = nullptr; // The callee. It refers to nothing in the module but other callees.
  std::vector<PieceRead> reads;
  std::vector<LoopTag> loops;
  bool is_loop = false;
  bool ends = true; // Each of its loops has a bound that no data changes.
};

/// True for the call of a piece.
bool is_piece(const llvm::Value& value);

/// A function for Piece::model, and a call of it.
llvm::Function* new_model(llvm::Module& module, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);
llvm::CallInst* call_model(llvm::Function& model, llvm::ArrayRef<llvm::Value*> arguments,
                           llvm::Instruction& before);

} // namespace perch::compiler
