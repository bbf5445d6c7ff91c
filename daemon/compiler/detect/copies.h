#pragma once

#include <llvm/ADT/SmallVector.h>

#include <vector>

namespace llvm {
class BasicBlock;
class BranchInst;
class Function;
class Instruction;
class MemIntrinsic;
class StoreInst;
} // namespace llvm

namespace perch::compiler {

struct CopyPlan;

/// While this lives, each memset, memcpy and memmove in a loop reads as a loop over its elements. Afterwards
/// the calls are back, so the original keeps the C library's speed.
class CopyLoops {
public:
  explicit CopyLoops(llvm::Function& function);
  CopyLoops(const CopyLoops&) = delete;
  CopyLoops& operator=(const CopyLoops&) = delete;
  ~CopyLoops();

  /// Such a loop is worth nothing on its own.
  std::vector<const llvm::BasicBlock*> headers() const;

private:
  struct Copy {
    llvm::MemIntrinsic* call = nullptr; // In no block, and without its operands.
    llvm::BranchInst* entry = nullptr;
    llvm::SmallVector<llvm::BranchInst*, 3> latches;
    llvm::SmallVector<llvm::Instruction*, 3>
        holders; // Uses of the call's operands, which later steps update.
    llvm::StoreInst* store = nullptr;
  };
  void add_loops(const CopyPlan& plan, llvm::Instruction* before, bool backwards);

  std::vector<Copy> copies_;
};

/// True for the store of a memmove between two base pointers. It runs forwards, which is right only if those
/// become two arrays, since the guard then sees that they do not overlap.
bool needs_two_arrays(const llvm::Instruction& store);

} // namespace perch::compiler
