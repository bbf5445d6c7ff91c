#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler {
namespace {

bool guards_loop(const BranchInst& branch, const LoopInfo& loops) {
  return any_of(branch.successors(), [&](const BasicBlock* next) {
    const BasicBlock* header = loops.isLoopHeader(next) ? next : next->getSingleSuccessor();
    return header && loops.isLoopHeader(header) && !loops.getLoopFor(header)->contains(&branch);
  });
}

} // namespace

SmallVector<Instruction*> instructions_in_loops(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallVector<Instruction*> found;
  for (Instruction& instruction : instructions(function))
    if (loops.getLoopFor(instruction.getParent()))
      found.push_back(&instruction);
  return found;
}

SetVector<Instruction*> steering_instructions(Function& function, const LoopInfo& loops) {
  SetVector<Instruction*> found;
  auto add = [&](Value* value) {
    if (auto* source = dyn_cast_if_present<Instruction>(value);
        source && loops.getLoopFor(source->getParent()))
      found.insert(source);
  };
  for (Instruction& instruction : instructions(function)) {
    const Loop* loop = loops.getLoopFor(instruction.getParent());
    if (!loop)
      continue;
    add(getLoadStorePointerOperand(&instruction));
    if (auto* branch = dyn_cast<BranchInst>(&instruction);
        branch && branch->isConditional() &&
        (loop->isLoopExiting(branch->getParent()) || guards_loop(*branch, loops)))
      add(branch->getCondition());
    if (auto* call = dyn_cast<MemIntrinsic>(&instruction))
      for (Value* argument : call->args())
        add(argument);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (unsigned i = 0; i < found.size(); ++i)
    for (Value* operand : found[i]->operands())
      add(operand);
  return found;
}

} // namespace perch::compiler
