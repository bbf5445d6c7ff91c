#include "daemon/compiler/normalise/selects.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned deepest_use = 4;

/// The instruction in terms of a condition, if it has one value where that holds and the other where not.
Value* as_condition(Instruction& instruction) {
  Value* condition = nullptr;
  Constant* yes = nullptr;
  Constant* no = nullptr;
  Constant* other = nullptr;
  CmpPredicate predicate;
  auto choice = m_Select(m_Value(condition), m_ImmConstant(yes), m_ImmConstant(no));
  if (!instruction.getType()->isIntegerTy(1))
    return nullptr;
  if (match(&instruction, m_ICmp(predicate, choice, m_ImmConstant(other)))) {
    yes = ConstantFoldCompareInstOperands(predicate, yes, other, instruction.getDataLayout());
    no = ConstantFoldCompareInstOperands(predicate, no, other, instruction.getDataLayout());
  } else if (match(&instruction, m_SpecificICmp(ICmpInst::ICMP_EQ, m_Value(condition), m_Zero())) &&
             condition->getType()->isIntegerTy(1)) {
    return IRBuilder<>(&instruction).CreateNot(condition);
  } else if (!match(&instruction, choice)) {
    return nullptr;
  }
  if (!isa_and_present<ConstantInt>(yes) || !isa_and_present<ConstantInt>(no) || yes == no)
    return nullptr;
  return yes->isOneValue() ? condition : IRBuilder<>(&instruction).CreateNot(condition);
}

/// While the condition is false, the select only ever sees zero, or what it gave before.
bool is_zero_otherwise(SelectInst& select) {
  SmallSetVector<Value*, 8> sources;
  sources.insert(select.getFalseValue());
  for (unsigned i = 0; i < sources.size(); ++i)
    if (auto* phi = dyn_cast<PHINode>(sources[i]))
      sources.insert_range(phi->incoming_values());
    else if (sources[i] != &select && !match(sources[i], m_ZeroInt()))
      return false;
  return true;
}

/// Such a value is not poison, so zero times it is zero.
bool is_counter(const Value& value, const LoopInfo& loops) {
  const auto* phi = dyn_cast<PHINode>(&value);
  const Loop* loop = phi ? loops.getLoopFor(phi->getParent()) : nullptr;
  return loop && phi == loop->getCanonicalInductionVariable();
}

bool leads_to_address(const Value& value, unsigned depth = 0) {
  return depth < deepest_use &&
         any_of(
             value.users(),
             [&](const User* user) {
               return isa<GetElementPtrInst>(user) ||
                      (isa<BinaryOperator>(user) && leads_to_address(*user, depth + 1));
             });
}

} // namespace

void fold_statuses(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (Value* condition = as_condition(instruction)) {
      instruction.replaceAllUsesWith(condition);
      instruction.eraseFromParent();
    } else if (auto* select = dyn_cast<SelectInst>(&instruction)) {
      for (unsigned arm : {1, 2})
        if (auto* inner = dyn_cast<SelectInst>(select->getOperand(arm));
            inner && inner->getCondition() == select->getCondition())
          select->setOperand(arm, inner->getOperand(arm));
    }
  }
}

void broadcast_by_strides(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* select = dyn_cast<SelectInst>(&instruction);
    const Loop* loop = loops.getLoopFor(instruction.getParent());
    if (!select || !loop || !select->getType()->isIntegerTy(64) ||
        !is_counter(*select->getTrueValue(), loops) || !is_zero_otherwise(*select) ||
        !leads_to_address(*select))
      continue;
    loop = loop->getOutermostLoop();
    if (bool moved = false;
        !loop->getLoopPreheader() || !loop->makeLoopInvariant(select->getCondition(), moved))
      continue;
    IRBuilder<> builder(loop->getLoopPreheader()->getTerminator());
    Value* stride = builder.CreateZExt(select->getCondition(), select->getType());
    builder.SetInsertPoint(select);
    select->replaceAllUsesWith(builder.CreateMul(select->getTrueValue(), stride));
    select->eraseFromParent();
  }
}

} // namespace perch::compiler
