#include "daemon/compiler/assume/speculation.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/assume/math_errors.h"
#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/RegionInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr const char* rare_tag = "perch.rare";

/// The index, if the select adds a length to it where it is negative. Likewise a count for which -1 means
/// "all the rest", as in std::span::subspan.
Value* wrapped_index(SelectInst& select) {
  if (Value* sign = nullptr;
      select.hasMetadata(rare_tag) &&
      match(select.getCondition(), m_SpecificICmp(ICmpInst::ICMP_SLT, m_Value(sign), m_Zero())))
    return sign;
  Value* index = select.getFalseValue();
  if (index->getType()->isIntegerTy(64) &&
      match(select.getCondition(), m_SpecificICmp(ICmpInst::ICMP_EQ, m_Specific(index), m_AllOnes())))
    return index;
  return index->getType()->isIntegerTy() &&
                 match(select.getCondition(),
                       m_SpecificICmp(ICmpInst::ICMP_SLT, m_Specific(index), m_Zero())) &&
                 match(select.getTrueValue(), m_c_Add(m_Specific(index), m_Value()))
             ? index
             : nullptr;
}

/// What the addresses, bounds and checks in loops are computed from. Trusting any other value would gain
/// nothing, and lose the calls in which it is negative.
SetVector<Instruction*> wanted_affine(Function& function, const LoopInfo& loops) {
  SetVector<Instruction*> wanted = steering_instructions(function, loops);
  auto add = [&](Value* value) {
    if (auto* source = dyn_cast<Instruction>(value); source && loops.getLoopFor(source->getParent()))
      wanted.insert(source);
  };
  for (Instruction& check : make_filter_range(instructions(function), is_check))
    add(condition_of(cast<CallInst>(check)));
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (unsigned i = 0; i < wanted.size(); ++i)
    if (wanted[i]->getType()->isIntOrPtrTy())
      for_each(wanted[i]->operand_values(), add);
  return wanted;
}

/// As in x[column[j]].
bool depends_on_data(const SCEV* index, const LoopInfo& loops) {
  return SCEVExprContains(index, [&](const SCEV* part) {
    const auto* leaf = dyn_cast<SCEVUnknown>(part);
    const auto* load = leaf ? dyn_cast<LoadInst>(leaf->getValue()) : nullptr;
    const Loop* loop = load ? loops.getLoopFor(load->getParent()) : nullptr;
    return loop && !loop->isLoopInvariant(load->getPointerOperand());
  });
}

/// As a[i - 1] does from i = 0, where the program wants the last element.
bool surely_wraps(Value* index, const BasicBlock& block, const DominatorTree& dominators,
                  ScalarEvolution& evolution) {
  const SCEV* first = evolution.getSCEV(index);
  for (const SCEVAddRecExpr* walk = nullptr; (walk = dyn_cast<SCEVAddRecExpr>(first));
       first = walk->getStart())
    if (const BasicBlock* latch = walk->getLoop()->getLoopLatch();
        !latch || !dominators.dominates(&block, latch))
      return false;
  return evolution.isKnownNegative(first);
}

/// As with `k = wrap(k) + 1` in a loop around the region. The guard sees only one of that loop's iterations,
/// and scalar evolution would take k for a counter that no earlier one has wrapped.
bool steers_outer_loop(const SelectInst& select, const Scope& scope) {
  SmallSetVector<const Instruction*, 16> derived;
  derived.insert(&select);
  for (unsigned i = 0; i < derived.size(); ++i)
    for (const User* each : derived[i]->users()) {
      const auto* user = cast<Instruction>(each);
      const BasicBlock* block = user->getParent();
      if (const Loop* loop = scope.loops.getLoopFor(block);
          loop && loop->contains(&select) && !scope.region.contains(loop) &&
          (isa<PHINode>(user) ? block == loop->getHeader()
                              : user->isTerminator() && loop->isLoopExiting(block)))
        return true;
      if (user->getType()->isIntOrPtrTy() && (isa<IntrinsicInst>(user) || !isa<LoadInst, CallBase>(user)))
        derived.insert(user);
    }
  return false;
}

} // namespace

Value* unless_negative(IRBuilderBase& builder, Value* sign, Value* rare, Value* usual) {
  Value* choice = builder.CreateSelect(builder.CreateIsNeg(sign), rare, usual);
  if (auto* select = dyn_cast<SelectInst>(choice))
    select->setMetadata(rare_tag, MDNode::get(builder.getContext(), {}));
  return choice;
}

Speculation::Speculation(Function& function) : function_(function) {
  purify_math();
  find_indices();
  for (Instruction& instruction : instructions(function))
    if (is_check(instruction))
      cast<CallInst>(instruction).setDoesNotAccessMemory();
  widen();
}

Speculation::~Speculation() {
  remove_alarms();
  for (auto [select, negative] : indices_)
    select->setCondition(negative);
  for (auto [call, attributes] : math_calls_)
    call->setAttributes(attributes);
}

void Speculation::purify_math() {
  DominatorTree dominators(function_);
  LoopInfo loops(dominators);
  for (Instruction& instruction : make_early_inc_range(instructions(function_))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (!call || !loops.getLoopFor(call->getParent()) || !is_impure_math(*call))
      continue;
    IRBuilder<> builder(call->getNextNode());
    if (Value* safe = leaves_errno(builder, *call); !match(safe, m_One())) {
      add_check(builder, safe);
      math_calls_.emplace_back(call, call->getAttributes());
    }
    call->setDoesNotAccessMemory();
  }
}

void Speculation::find_indices() {
  LoopAnalyses a(function_);
  const SetVector<Instruction*> wanted = wanted_affine(function_, a.loops);
  for (Instruction& instruction : instructions(function_)) {
    auto* select = dyn_cast<SelectInst>(&instruction);
    Value* index = select && wanted.contains(select) ? wrapped_index(*select) : nullptr;
    if (!index || depends_on_data(a.evolution.getSCEV(index), a.loops) ||
        surely_wraps(index, *select->getParent(), a.dominators, a.evolution))
      continue;
    auto* negative = cast<ICmpInst>(cast<ICmpInst>(select->getCondition())->clone());
    negative->insertBefore(select->getIterator());
    select->setCondition(negative);
    indices_.push_back({select, negative});
  }
}

bool Speculation::widen() {
  remove_alarms();
  bool changed = false;
  for (const Index& index : indices_) {
    changed |= !index.is_trusted();
    index.select->setCondition(ConstantInt::getFalse(function_.getContext()));
  }
  return changed;
}

// Scalar evolution looks through a trusted select wherever it is, so one outside the region could falsify the
// region's model, and no guard would notice.
bool Speculation::narrow(const Scope& scope) {
  std::vector<Index> doubtful;
  for (const Index& index : indices_)
    if (Conditions unused; index.is_trusted() && !(scope.region.contains(index.select) &&
                                                   !steers_outer_loop(*index.select, scope) &&
                                                   add_affine(scope, index.claim(), unused)))
      doubtful.push_back(index);
  for (auto [select, negative] : doubtful)
    select->setCondition(negative);
  return !doubtful.empty();
}

void Speculation::forgo(const Instruction& instruction) {
  auto index = find_if(indices_, [&](const Index& each) { return each.select == &instruction; });
  if (index == indices_.end())
    return;
  index->select->setCondition(index->negative);
  indices_.erase(index);
}

Conditions Speculation::conditions_in(const Scope& scope) {
  Conditions conditions;
  for (const Index& index : indices_)
    if (index.is_trusted())
      add_affine(scope, index.claim(), conditions);
  SmallVector<CallInst*> checks;
  for (BasicBlock* block : scope.region.blocks())
    for (Instruction& instruction : *block)
      if (is_check(instruction))
        checks.push_back(cast<CallInst>(&instruction));
  for (CallInst* check : checks)
    for (const Claim& claim : conjuncts_of({condition_of(*check), true, check})) {
      if (add_affine(scope, claim, conditions))
        continue;
      if (is_fixed(scope, *claim.value))
        conditions.fixed.push_back(claim);
      else
        alarms_.push_back(raise_alarm_unless(claim));
    }
  return conditions;
}

void Speculation::remove_alarms() {
  for (StoreInst* store : std::exchange(alarms_, {})) {
    Value* update = store->getValueOperand();
    store->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructions(update);
  }
  if (GlobalVariable* alarm = function_.getParent()->getNamedGlobal(alarm_name); alarm && alarm->use_empty())
    alarm->eraseFromParent();
}

} // namespace perch::compiler
