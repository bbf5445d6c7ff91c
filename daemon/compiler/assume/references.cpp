#include "daemon/compiler/assume/references.h"

#include "daemon/compiler/assume/side_exits.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

bool calls(const Instruction& instruction, StringRef name) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->arg_size() == 1 && call->use_empty() && call->getCalledOperand()->getName() == name;
}

bool takes(const Instruction& instruction) {
  return calls(instruction, "NRT_incref");
}

bool drops(const Instruction& instruction) {
  return calls(instruction, "NRT_decref");
}

bool may_free(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call && !takes(*call) && !isa<IntrinsicInst>(call) && !call->onlyReadsMemory();
}

/// All the ways on from where a reference is taken.
struct Holding {
  SmallVector<Instruction*> drops;
  SmallVector<const SideExit*> exits;
};

/// Nothing unless each way ends in one drop or in a side exit, and no other way leads to those drops.
std::optional<Holding> follow(Instruction& take, ArrayRef<SideExit> exits) {
  Holding holding;
  SmallSetVector<BasicBlock*, 8> reached;
  SmallPtrSet<const BasicBlock*, 8> passed; // It is still held at their ends.
  reached.insert(take.getParent());
  for (unsigned i = 0; i < reached.size(); ++i) {
    BasicBlock* block = reached[i];
    auto stop = std::find_if(i == 0 ? take.getIterator() : block->begin(), block->end(), may_free);
    if (stop != block->end()) {
      if (!drops(*stop) || stop->getOperand(0) != take.getOperand(0))
        return std::nullopt;
      holding.drops.push_back(&*stop);
      continue;
    }
    if (succ_empty(block) || is_contained(successors(block), take.getParent()))
      return std::nullopt;
    passed.insert(block);
    const auto* exit = find_if(exits, [&](const SideExit& e) { return e.branch == block->getTerminator(); });
    if (exit == exits.end()) {
      reached.insert_range(successors(block));
    } else {
      holding.exits.push_back(exit);
      reached.insert(exit->branch->getSuccessor(1 - exit->side));
    }
  }
  for (BasicBlock* block : drop_begin(reached))
    if (!all_of(predecessors(block), [&](const BasicBlock* from) { return passed.contains(from); }))
      return std::nullopt;
  if (any_of(holding.exits,
             [&](auto* exit) { return reached.contains(exit->branch->getSuccessor(exit->side)); }))
    return std::nullopt;
  return holding;
}

bool drop_if_brief(Instruction& take, ArrayRef<SideExit> exits) {
  std::optional<Holding> holding = follow(take, exits);
  if (!holding)
    return false;
  for (const SideExit* exit : holding->exits) {
    BasicBlock* edge =
        SplitBlockPredecessors(exit->branch->getSuccessor(exit->side), exit->branch->getParent(), ".held");
    take.clone()->insertBefore(edge->getTerminator()->getIterator());
  }
  for (Instruction* drop : holding->drops)
    drop->eraseFromParent();
  take.eraseFromParent();
  return true;
}

/// Also a variable that is empty again by the end of each iteration.
bool is_always_null(Value* object) {
  SmallSetVector<Value*, 8> sources;
  sources.insert(object);
  for (unsigned i = 0; i < sources.size(); ++i)
    if (auto* phi = dyn_cast<PHINode>(sources[i]))
      sources.insert_range(phi->incoming_values());
    else if (!isa<ConstantPointerNull>(sources[i]))
      return false;
  return true;
}

/// Where each way into a block ends by taking the same reference, takes it in the block instead.
bool join_takes(BasicBlock& block) {
  SmallVector<Instruction*> last;
  for (BasicBlock* from : predecessors(&block)) {
    auto found =
        find_if(reverse(*from), [](const Instruction& each) { return takes(each) || may_free(each); });
    if (!from->getSingleSuccessor() || found == from->rend() || !takes(*found) ||
        (!last.empty() && found->getOperand(0) != last.front()->getOperand(0)))
      return false;
    last.push_back(&*found);
  }
  if (last.size() < 2 || is_contained(predecessors(&block), &block))
    return false;
  last.pop_back_val()->moveBefore(block.getFirstInsertionPt());
  for (Instruction* take : last)
    take->eraseFromParent();
  return true;
}

void drop_pairs(Function& function) {
  SmallVector<Instruction*> taken(make_filter_range(make_pointer_range(instructions(function)),
                                                    [](const Instruction* each) { return takes(*each); }));
  // One reference's drop stands in the way of those around it, so this repeats. Those outside loops go too,
  // where they can: they would keep neighbouring nests apart.
  const std::vector<SideExit> exits = find_side_exits(function);
  for (std::size_t before = 0; std::exchange(before, taken.size()) != taken.size();)
    erase_if(taken, [&](Instruction* take) { return drop_if_brief(*take, exits); });
}

} // namespace

bool counts_references(const CallBase& call) {
  return takes(call) || drops(call);
}

void drop_brief_references(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if ((takes(instruction) || drops(instruction)) && is_always_null(instruction.getOperand(0)))
      instruction.eraseFromParent();
  for (bool more = any_of(instructions(function), takes); more;) {
    drop_pairs(function);
    more = count_if(function, join_takes) > 0;
  }
}

} // namespace perch::compiler
