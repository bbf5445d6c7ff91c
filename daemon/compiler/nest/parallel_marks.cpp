#include "daemon/compiler/nest/parallel_marks.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// True unless it stands still or moves by its own size. LLVM may make a copy of a loop for one value of an
/// unknown stride.
bool may_be_strided(Instruction& access, const Loop& loop, ScalarEvolution& evolution) {
  const SCEV* address = evolution.getSCEV(getLoadStorePointerOperand(&access));
  if (evolution.isLoopInvariant(address, &loop))
    return false;
  const auto* walk = dyn_cast<SCEVAddRecExpr>(address);
  const auto* step = walk ? dyn_cast<SCEVConstant>(walk->getStepRecurrence(evolution)) : nullptr;
  return !step || step->getAPInt().abs() !=
                      access.getDataLayout().getTypeAllocSize(getLoadStoreType(&access)).getKnownMinValue();
}

/// Loads only move up and stores only down, so what can go wrong is a store and something after it.
Instruction* endangered_store(Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution,
                              AAResults& aliases) {
  LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops);
  BatchAAResults batch(aliases);
  SmallVector<std::pair<Instruction*, bool>> stores;
  for (BasicBlock* block : blocks)
    for (Instruction& access : *block) {
      if (!isa<LoadInst, StoreInst>(access))
        continue;
      bool strided = may_be_strided(access, loop, evolution);
      for (auto [store, store_strided] : stores)
        if ((strided || store_strided) &&
            !batch.isNoAlias(MemoryLocation::get(store), MemoryLocation::get(&access)))
          return store;
      if (isa<StoreInst>(access))
        stores.emplace_back(&access, strided);
    }
  return nullptr;
}

} // namespace

PreservedAnalyses DropUnsafeParallelMarks::run(Function& function, FunctionAnalysisManager& analyses) {
  const LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  bool changed = false;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isAnnotatedParallel())
      continue;
    // One access outside the group is enough.
    if (Instruction* store =
            endangered_store(*loop, loops, analyses.getResult<ScalarEvolutionAnalysis>(function),
                             analyses.getResult<AAManager>(function))) {
      store->setMetadata(LLVMContext::MD_access_group, nullptr);
      changed = true;
    }
  }
  return changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace perch::compiler
