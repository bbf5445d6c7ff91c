#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>

namespace llvm {
class MemIntrinsic;
class Type;
class Value;
} // namespace llvm

namespace perch::compiler {

struct LoopAnalyses;

/// The loops that a memset, memcpy or memmove stands for.
struct CopyPlan {
  llvm::MemIntrinsic* call = nullptr;
  llvm::Type* element = nullptr;
  bool may_go_forwards = true;
  bool may_go_backwards = false;
  bool two_arrays = false; // As in needs_two_arrays.

  /// `memset(a, 0, n * m * 8)` needs a loop for n and one for m if the nest has a[i * m + j]. These are the
  /// sizes then, outermost first. The length is their product, times `bytes`, if each is below `limit`.
  llvm::SmallVector<llvm::Value*, 3> extents;
  std::uint64_t bytes = 1;
  std::uint64_t limit = 0;
};

/// For a call in a loop.
CopyPlan plan_copy(llvm::MemIntrinsic& call, LoopAnalyses& analyses);

} // namespace perch::compiler
