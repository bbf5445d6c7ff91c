#include "daemon/compiler/detect/barriers.h"

#include "daemon/compiler/detect/regularity.h"
#include "daemon/compiler/nest/loop_analyses.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* barrier_name = "perch.barrier";

void insert_barrier(BasicBlock& block) {
  FunctionCallee barrier =
      block.getModule()->getOrInsertFunction(barrier_name, Type::getVoidTy(block.getContext()));
  CallInst::Create(barrier, "", block.getTerminator()->getIterator());
}

/// In `if (n > 0) { A; if (n > 0) B }`, where both tests skip to one place, neither loop with its guard is a
/// region, so A and B could share one only with all that follows.
void drop_repeated_guards(Function& function, const DominatorTree& dominators) {
  SmallVector<std::pair<BranchInst*, unsigned>> repeated;
  for (BasicBlock& block : function) {
    auto* test = dyn_cast<BranchInst>(block.getTerminator());
    if (!test || !test->isConditional() || isa<Constant>(test->getCondition()) ||
        test->hasMetadata(LLVMContext::MD_loop) || !dominators.isReachableFromEntry(&block))
      continue;
    for (unsigned side : {0, 1})
      if (any_of(test->getCondition()->users(), [&](const User* user) {
            const auto* first = dyn_cast<BranchInst>(user);
            return first && first != test && first->getSuccessor(0) != first->getSuccessor(1) &&
                   first->getSuccessor(1 - side) == test->getSuccessor(1 - side) &&
                   dominators.dominates(BasicBlockEdge(first->getParent(), first->getSuccessor(side)),
                                        &block);
          }))
        repeated.emplace_back(test, side);
  }
  for (auto [test, side] : repeated) {
    test->getSuccessor(1 - side)->removePredecessor(test->getParent(), /*KeepOneInputPHIs=*/true);
    ReplaceInstWithInst(test, BranchInst::Create(test->getSuccessor(side)));
  }
}

} // namespace

bool is_barrier(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledOperand()->getName() == barrier_name;
}

void remove_barriers(Module& module) {
  if (Function* barrier = module.getFunction(barrier_name)) {
    for (User* call : make_early_inc_range(barrier->users()))
      cast<Instruction>(call)->eraseFromParent();
    barrier->eraseFromParent();
  }
}

void bar_loop(BasicBlock& header) {
  insert_barrier(header);
}

void isolate(ArrayRef<const Loop*> loops) {
  struct Edges {
    BasicBlock* to;
    SmallSetVector<BasicBlock*, 2> from;
  };
  std::vector<Edges> cuts;
  auto cut = [&](BasicBlock* to, const Loop* loop, bool from_inside) {
    Edges& edges = cuts.emplace_back(to);
    for (BasicBlock* from : predecessors(to))
      if (loop->contains(from) == from_inside)
        edges.from.insert(from);
  };
  for (const Loop* loop : loops) {
    cut(loop->getHeader(), loop, false);
    if (BasicBlock* exit = loop->getUniqueExitBlock())
      cut(exit, loop, true);
  }
  for (Edges& edges : cuts) {
    // Where one loop leads straight into the next, an earlier cut has taken these edges.
    edges.from.remove_if([&](BasicBlock* from) { return !is_contained(successors(from), edges.to); });
    if (!edges.from.empty())
      insert_barrier(*SplitBlockPredecessors(edges.to, edges.from.getArrayRef(), ".barrier"));
  }
}

void bar_scatters(Function& function) {
  LoopAnalyses analyses(function);
  SmallSetVector<BasicBlock*, 4> headers;
  for (BasicBlock& block : function)
    for (Instruction& store : make_filter_range(block, IsaPred<StoreInst>))
      for (const Loop* loop = analyses.loops.getLoopFor(&block); loop; loop = loop->getParentLoop())
        if (data_in(analyses.evolution.getSCEV(getLoadStorePointerOperand(&store)), *loop,
                    analyses.evolution)) {
          headers.insert(loop->getHeader());
          break;
        }
  for (BasicBlock* header : headers)
    bar_loop(*header);
}

void free_guards(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallVector<BasicBlock*> found;
  for (BasicBlock& block : function)
    if (const auto* test = dyn_cast<BranchInst>(block.getTerminator());
        test && test->isConditional() && !isa<Constant>(test->getCondition()) && any_of(block, is_unsuitable))
      if (const Loop* loop = loops.getLoopFor(&block); !loop || !loop->isLoopExiting(&block))
        found.push_back(&block);
  auto is_barred = [&](BasicBlock& block) {
    return any_of(block, loops.getLoopFor(&block) ? is_unsuitable : is_barrier);
  };
  if (any_of(function, is_barred))
    drop_repeated_guards(function, dominators);
  for (BasicBlock* block : found)
    block->splitBasicBlock(block->getTerminator());
}

} // namespace perch::compiler
