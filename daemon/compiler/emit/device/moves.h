// Loads and stores for all of a thread's points at once, so that each element moves once and neighbours move
// as vectors.
#pragma once

#include "daemon/compiler/emit/device/function.h"

namespace perch::compiler {

/// An element, and the local that it moves to or from.
struct Move {
  unsigned array = 0;
  const Stage* stage = nullptr;   // If the element is in shared memory.
  std::vector<Affine> subscripts; // From the thread's first point. In a stage, the one position.
  llvm::Type* type = nullptr;
  llvm::Value* local = nullptr;
};

/// The subscripts at a distance, given for each variable, from where the variables are.
std::vector<Affine> shifted(std::vector<Affine> subscripts, llvm::ArrayRef<long> distance);

/// Moves whose elements differ only by a constant in their last subscript.
struct Row {
  Move start; // With zero for that constant.
  std::set<long> offsets;
  std::vector<Run> runs;
  llvm::Value* address = nullptr;
  std::map<long, llvm::Value*> values;
};

/// Plans the loads of a stretch of straight-line code together, and emits each when it is first needed.
class Loads {
public:
  /// The variables are `multiples` of these.
  Loads(DeviceFunction& function, llvm::ArrayRef<Move> moves, llvm::ArrayRef<long> multiples);

  /// For any of those moves.
  void load(llvm::ArrayRef<Move> moves);

private:
  DeviceFunction& f_;
  std::vector<Row> rows_;
};

void load_all(DeviceFunction& f, llvm::ArrayRef<Move> moves, llvm::ArrayRef<long> multiples);

/// Sets their masks too. No two may be of one element.
void store_all(DeviceFunction& f, llvm::ArrayRef<Move> moves, llvm::ArrayRef<long> multiples);

/// One instruction, on an address that is a multiple of the run's whole size.
llvm::SmallVector<llvm::Value*> load_run(llvm::IRBuilder<>& builder, llvm::Type* type, llvm::Value* base,
                                         Run run);
void store_run(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> values, llvm::Value* base,
               long first);

/// The element of a stage at this position.
llvm::Value* stage_address(DeviceFunction& f, const Stage& stage, Integer position);

} // namespace perch::compiler
