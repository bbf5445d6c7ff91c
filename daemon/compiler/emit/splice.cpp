// entering:  outcome = region(...); if it is done, go to offloaded, and otherwise to entry
// entry:     the original nest, which ends in exiting
// exiting:   if the outcome is a call to verify, store the results in their slots and verify; go to merge
// offloaded: load the results from their slots; go to merge
// merge:     each result is a phi of the two; go to exit

#include "daemon/compiler/emit/splice.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/touches.h"
#include "daemon/compiler/emit/walker.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// Routes the edges into `block` from inside the site, or those from outside, through one new block.
BasicBlock* gather_edges(const Site& site, BasicBlock* block, bool from_inside) {
  SmallSetVector<BasicBlock*, 4> sources;
  for (BasicBlock* source : predecessors(block))
    if (site.blocks.contains(source) == from_inside)
      sources.insert(source);
  return SplitBlockPredecessors(block, sources.getArrayRef(), from_inside ? ".exiting" : ".entering");
}

/// Counts the iterations of a loop that is not in the site.
Value* add_counter(const Loop& loop, const Site& site, BasicBlock* entering, BasicBlock* exiting) {
  // If the loop started at the site's entry, it now starts at `entering`.
  BasicBlock* header = loop.getHeader() == site.entry ? entering : loop.getHeader();
  IRBuilder<> builder(header, header->begin());
  PHINode* counter = builder.CreatePHI(builder.getInt64Ty(), 2, "iteration");
  builder.SetInsertPoint(header->getFirstInsertionPt());
  Value* next = builder.CreateAdd(counter, builder.getInt64(1));
  for (BasicBlock* source : predecessors(header)) {
    bool repeats = loop.contains(source) || (source == exiting && loop.contains(site.entry));
    counter->addIncoming(repeats ? next : builder.getInt64(0), source);
  }
  return counter;
}

Value* call_region(IRBuilder<>& builder, const Site& site, Function& region, BasicBlock* exiting,
                   std::vector<Value*>& slots) {
  BasicBlock* entering = builder.GetInsertBlock();
  for (const Slot& slot : site.slots) {
    slots.push_back(new_local(builder, slot.type));
    if (slot.initial)
      builder.CreateStore(slot.initial->getIncomingValueForBlock(entering), slots.back());
  }
  SmallVector<Value*> arguments;
  for (const SiteArgument& argument : site.arguments)
    if (const auto* slot = std::get_if<unsigned>(&argument))
      arguments.push_back(slots[*slot]);
    else if (const auto* loop = std::get_if<const Loop*>(&argument))
      arguments.push_back(add_counter(**loop, site, entering, exiting));
    else
      arguments.push_back(std::get<Value*>(argument));
  return builder.CreateCall(&region, arguments);
}

/// A value that the code after the site uses.
struct LiveOut {
  Value* original;
  Value* slot;
  SmallVector<Use*> uses;
};

std::vector<LiveOut> find_results(const Site& site, ArrayRef<Value*> slots, BasicBlock* exiting) {
  std::vector<LiveOut> results;
  SmallPtrSet<const User*, 4> exit_phis;
  for (const Slot& slot : site.slots)
    if (slot.result && slot.result->getParent() == site.exit)
      exit_phis.insert(slot.result);

  for (auto [slot, address] : zip_equal(site.slots, slots)) {
    if (!slot.result)
      continue;
    LiveOut& result = results.emplace_back(slot.result, address);
    if (exit_phis.contains(slot.result)) {
      auto* phi = cast<PHINode>(slot.result);
      result.uses = {&phi->getOperandUse(phi->getBasicBlockIndex(exiting))};
      result.original = result.uses.front()->get();
      continue;
    }
    for (Use& use : slot.result->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      bool own_result = exit_phis.contains(user) && cast<PHINode>(user)->getIncomingBlock(use) == exiting;
      if (!site.blocks.contains(user->getParent()) && user->getParent() != exiting && !own_result)
        result.uses.push_back(&use);
    }
  }
  return results;
}

} // namespace

void splice(Site& site, const Function& region) {
  Module& module = *site.entry->getModule();
  std::string name = region.getName().str();
  if (Linker::linkModules(module, std::move(site.code)))
    throw std::runtime_error("the module defines a symbol that Perch reserves, such as " + name);
  Function& linked = *module.getFunction(name);
  linked.setLinkage(GlobalValue::InternalLinkage);

  mark_original(site.blocks.getArrayRef());
  BasicBlock* entering = gather_edges(site, site.entry, false);
  BasicBlock* exiting = gather_edges(site, site.exit, true);
  IRBuilder<> builder(entering->getTerminator());
  std::vector<Value*> slots;
  Value* outcome = call_region(builder, site, linked, exiting, slots);
  abandon_at_side_exits(site.blocks.getArrayRef(), outcome);
  std::vector<LiveOut> results = find_results(site, slots, exiting);

  BasicBlock* merge = exiting->splitBasicBlock(exiting->getTerminator(), "merge");
  BasicBlock* offloaded = new_block(builder, "offloaded");
  Value* done =
      builder.CreateICmpEQ(outcome, builder.getInt64(static_cast<std::uint64_t>(abi::Outcome::done)));
  ReplaceInstWithInst(entering->getTerminator(), BranchInst::Create(offloaded, site.entry, done));

  exiting->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(exiting);
  emit_if(builder, builder.CreateIsNotNull(outcome), [&] {
    for (const LiveOut& result : results)
      builder.CreateStore(result.original, result.slot);
    call_runtime(builder, offsetof(abi::Runtime, verify), builder.getVoidTy(),
                 {from_word(builder, outcome, builder.getPtrTy())});
  });
  BasicBlock* original = builder.CreateBr(merge)->getParent();

  builder.SetInsertPoint(offloaded);
  for (const LiveOut& result : results) {
    PHINode* phi = PHINode::Create(result.original->getType(), 2, "", merge->begin());
    phi->addIncoming(result.original, original);
    phi->addIncoming(builder.CreateLoad(phi->getType(), result.slot), offloaded);
    for (Use* use : result.uses)
      use->set(phi);
  }
  builder.CreateBr(merge);
}

} // namespace perch::compiler
