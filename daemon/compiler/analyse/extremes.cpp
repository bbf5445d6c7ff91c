#include "daemon/compiler/analyse/extremes.h"

#include "daemon/compiler/nest/edit.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned long question_quota = 100'000;

/// The branch that guards the store, if it guards nothing else but the store of its mask.
BranchInst* guard_of(StoreInst& store) {
  BasicBlock* block = store.getParent();
  BasicBlock* before = block->getSinglePredecessor();
  auto* branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
  if (!branch || !branch->isConditional() || &block->front() != &store || block->size() != 3)
    return nullptr;
  BasicBlock* after = block->getSingleSuccessor();
  auto agrees = [&](PHINode& phi) {
    return phi.getIncomingValueForBlock(block) == phi.getIncomingValueForBlock(before);
  };
  return is_contained(successors(before), after) && all_of(after->phis(), agrees) ? branch : nullptr;
}

bool compares(Value* condition, Value* a, Value* b) {
  auto left = m_ZExtOrSExtOrSelf(m_Specific(a));
  auto right = m_ZExtOrSExtOrSelf(m_Specific(b));
  return match(condition, m_Cmp(left, right)) || match(condition, m_Cmp(right, left));
}

bool is_written_anyway(const Nest& nest, const Access& write) {
  auto question = [&] {
    isl::set certain = footprint(nest, write.array, [](const Access& a) { return a.writes && a.certain; });
    return holds(elements_of(nest, write).range().intersect_params(nest.context).is_subset(certain));
  };
  return within_quota(nest.isl.get(), question_quota, question).value_or(false);
}

void store_always(const Nest& nest, Statement& statement, unsigned index) {
  Access& write = statement.accesses[index];
  auto& store = *cast<StoreInst>(instruction_of(statement, index));
  BranchInst* guard = guard_of(store);
  // With another write to the array, the value that was loaded might be stale.
  if (!guard ||
      count_if(statement.accesses, [&](const Access& a) { return a.writes && a.array == write.array; }) > 1)
    return;
  for (auto [r, read] : enumerate(statement.accesses)) {
    Value* load = instruction_of(statement, r);
    if (read.writes || read.array != write.array || read.type != write.type ||
        !compares(guard->getCondition(), load, store.getValueOperand()) ||
        !holds(elements_of(nest, read).is_equal(elements_of(nest, write))) || !is_written_anyway(nest, write))
      continue;
    BasicBlock* block = store.getParent();
    Value* taken = store.getValueOperand();
    if (guard->getSuccessor(0) != block)
      std::swap(taken, load);
    store.setOperand(0, IRBuilder<>(guard).CreateSelect(guard->getCondition(), taken, load));
    guard->getParent()->splice(guard->getIterator(), block, block->begin(),
                               block->getTerminator()->getIterator());
    // The branch must not go on using the comparison. With nothing left in its arm, either way will do.
    guard->setCondition(ConstantInt::getTrue(guard->getContext()));
    write.certain = guard->getParent()->isEntryBlock();
    return;
  }
}

} // namespace

void store_extremes_always(Nest& nest) {
  for (Statement& statement : nest.statements)
    for (auto [index, access] : enumerate(statement.accesses))
      if (access.writes && !access.certain)
        store_always(nest, statement, index);
}

} // namespace perch::compiler
