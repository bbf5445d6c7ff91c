#include "daemon/compiler/normalise/ranges.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler {

void save_tags(Function& function, LoopTags& tags) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (const Loop* loop : loops.getLoopsInPreorder())
    if (MDNode* metadata = loop->getLoopID(); metadata && metadata->getNumOperands() == 2)
      tags.emplace_back(loop->getHeader(), metadata);
}

void restore_tags(Function& function, const LoopTags& tags) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (const auto& [saved, metadata] : tags) {
    auto* header = dyn_cast_or_null<BasicBlock>(saved);
    if (!header || header->getParent() != &function || !loops.isLoopHeader(header))
      continue;
    const Loop* loop = loops.getLoopFor(header);
    SmallVector<BasicBlock*> latches;
    loop->getLoopLatches(latches);
    for (BasicBlock* latch : latches) {
      if (const Loop* inner = loops.getLoopFor(latch); inner != loop) {
        if (inner->isLoopLatch(latch) || !isa<BranchInst>(latch->getTerminator()))
          continue;
        latch->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
        latch = SplitEdge(latch, header, &dominators, &loops);
      }
      if (!latch->getTerminator()->hasMetadata(LLVMContext::MD_loop))
        latch->getTerminator()->setMetadata(LLVMContext::MD_loop, metadata);
    }
  }
}

void decide_selects(Function& function) {
  DominatorTree dominators(function);
  for (BasicBlock& block : function) {
    const auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch || !branch->isConditional() || isa<Constant>(branch->getCondition()) ||
        branch->getSuccessor(0) == branch->getSuccessor(1) || !dominators.isReachableFromEntry(&block))
      continue;
    for (User* user : to_vector(branch->getCondition()->users()))
      if (auto* select = dyn_cast<SelectInst>(user);
          select && select->getCondition() == branch->getCondition() && select->getType()->isIntegerTy() &&
          dominators.dominates(select, branch))
        for (unsigned side : {0, 1})
          replaceDominatedUsesWith(select, select->getOperand(1 + side), dominators,
                                   BasicBlockEdge(&block, branch->getSuccessor(side)));
  }
}

} // namespace perch::compiler
