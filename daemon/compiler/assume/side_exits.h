// A side exit leaves a loop, and then the function, because something is wrong: a subscript is out of bounds,
// a divisor is zero, an assertion fails. Polly cannot model a loop that has one.
#pragma once

#include <vector>

namespace llvm {
class BasicBlock;
class BranchInst;
class Function;
} // namespace llvm

namespace perch::compiler {

struct SideExit {
  llvm::BranchInst* branch = nullptr;
  unsigned side = 0;                   // Which of its successors leaves.
  std::vector<llvm::BasicBlock*> tail; // All that can run afterwards, that successor first. It has no loop.
};

/// Those whose tails never return, or that the IR calls unlikely. Each loop keeps an exit of its own.
std::vector<SideExit> find_side_exits(llvm::Function& function);

/// True if the block is in no loop, and the function goes on from it only to abort, exit or throw.
bool is_dead_end(const llvm::BasicBlock& block);

/// An inlined callee's error status, or a scope's clean-up, merges the way out with the way on, and parts
/// them again. This lets the first test take the exit.
void thread_error_statuses(llvm::Function& function);

} // namespace perch::compiler
