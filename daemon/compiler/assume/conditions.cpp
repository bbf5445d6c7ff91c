#include "daemon/compiler/assume/conditions.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/RegionInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <polly/Support/SCEVValidator.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned deepest = 8;

/// Takes a claim apart at each `and` if `all`, and otherwise at each `or`.
void split(const Claim& claim, bool all, std::vector<Claim>& parts, unsigned depth = 0) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (depth < deepest && match(claim.value, m_Not(m_Value(a))))
    return split({a, !claim.expected, claim.place}, all, parts, depth + 1);
  bool joins = all == claim.expected ? match(claim.value, m_LogicalAnd(m_Value(a), m_Value(b)))
                                     : match(claim.value, m_LogicalOr(m_Value(a), m_Value(b)));
  if (depth == deepest || !joins)
    return parts.push_back(claim);
  for (Value* part : {a, b})
    split({part, claim.expected, claim.place}, all, parts, depth + 1);
}

std::optional<Comparison> as_comparison(const Scope& scope, const Claim& claim) {
  const Loop* loop = scope.loops.getLoopFor(claim.place->getParent());
  auto compare = [&](CmpInst::Predicate predicate, Value* left, Value* right) -> std::optional<Comparison> {
    if (!left->getType()->isIntegerTy() || left->getType()->getIntegerBitWidth() > 64)
      return std::nullopt;
    return Comparison{claim.expected ? predicate : CmpInst::getInversePredicate(predicate),
                      scope.evolution.getSCEVAtScope(left, loop),
                      scope.evolution.getSCEVAtScope(right, loop)};
  };
  if (auto* test = dyn_cast<ICmpInst>(claim.value))
    return compare(test->getPredicate(), test->getOperand(0), test->getOperand(1));
  // Python divides by an integer as a real number.
  Value* integer = nullptr;
  if (match(claim.value, m_SpecificFCmp(FCmpInst::FCMP_OEQ, m_SIToFP(m_Value(integer)), m_AnyZeroFP())))
    return compare(ICmpInst::ICMP_EQ, integer, Constant::getNullValue(integer->getType()));
  return std::nullopt;
}

bool is_fixed(const Scope& scope, const Value& value, unsigned depth) {
  const auto* instruction = dyn_cast<Instruction>(&value);
  if (!value.getType()->isIntOrPtrTy() && !value.getType()->isFloatingPointTy())
    return false;
  if (!instruction || !scope.region.contains(instruction))
    return true;
  return depth < deepest && isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst>(instruction) &&
         isSafeToSpeculativelyExecute(instruction) &&
         all_of(
             instruction->operands(), [&](const Value* part) { return is_fixed(scope, *part, depth + 1); });
}

} // namespace

std::vector<Claim> conjuncts_of(const Claim& claim) {
  std::vector<Claim> parts;
  split(claim, true, parts);
  return parts;
}

bool add_affine(const Scope& scope, const Claim& claim, Conditions& conditions) {
  std::vector<Claim> alternatives;
  split(claim, false, alternatives);
  Clause clause{claim.place->getParent()};
  polly::InvariantLoadsSetTy loads;
  auto is_affine = [&](const SCEV* side) {
    return polly::isAffineExpr(&scope.region, scope.loops.getLoopFor(clause.block), side, scope.evolution,
                               &loads);
  };
  for (const Claim& alternative : alternatives) {
    std::optional<Comparison> comparison = as_comparison(scope, alternative);
    if (!comparison || !is_affine(comparison->left) || !is_affine(comparison->right))
      return false;
    clause.any_of.push_back(*comparison);
  }
  if (!all_of(loads, [&](LoadInst* load) {
        return polly::isHoistableLoad(load, scope.region, scope.loops, scope.evolution, scope.dominators, {});
      }))
    return false;
  for (LoadInst* load : loads)
    conditions.loads.insert(load);
  conditions.affine.push_back(std::move(clause));
  return true;
}

bool is_fixed(const Scope& scope, const Value& value) {
  return is_fixed(scope, value, 0);
}

// After one check has failed, later conditions may be poison.
StoreInst* raise_alarm_unless(const Claim& claim) {
  IRBuilder<> builder(claim.place);
  Type* word = builder.getInt32Ty();
  Value* alarm = claim.place->getModule()->getOrInsertGlobal(alarm_name, word);
  Value* value = builder.CreateFreeze(claim.value);
  Value* failed = builder.CreateZExt(claim.expected ? builder.CreateNot(value) : value, word);
  return builder.CreateStore(builder.CreateOr(builder.CreateLoad(word, alarm), failed), alarm);
}

} // namespace perch::compiler
