// A Python `for` loop counts in its header, and its latch is empty. LLVM's passes expect C's loops.
#pragma once

#include <llvm/IR/ValueHandle.h>

#include <vector>

namespace llvm {
class Function;
class MDNode;
} // namespace llvm

namespace perch::compiler {

/// Loops' headers, with metadata that holds nothing but the tag for their remarks.
using LoopTags = std::vector<std::pair<llvm::WeakTrackingVH, llvm::MDNode*>>;

/// A loop's metadata goes when its empty latch is folded into an inner loop's exit test. The second function
/// gives such a loop a latch of its own again, with its tag. It must come before loops are rotated.
void save_tags(llvm::Function& function, LoopTags& tags);
void restore_tags(llvm::Function& function, const LoopTags& tags);

/// Replaces a select on a branch's condition wherever the branch has decided it. An iterator advances only if
/// it is not exhausted, and so does not look like a counter.
void decide_selects(llvm::Function& function);

} // namespace perch::compiler
