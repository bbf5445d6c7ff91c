#include "daemon/compiler/normalise/comparisons.h"

#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned deepest_choice = 6;

/// Works out a value that depends on nothing but the order of two others.
struct Order {
  Value* left = nullptr;
  Value* right = nullptr;
  std::optional<bool> is_signed;

  /// Its value if left - right has this sign, or null.
  Constant* evaluate(Value* value, int sign, unsigned depth = 0) {
    auto* operation = dyn_cast<Instruction>(value);
    if (value->getType()->isVectorTy()) // Each lane has an order of its own.
      return nullptr;
    if (!operation || depth > deepest_choice)
      return dyn_cast<ConstantInt>(value);
    if (auto* test = dyn_cast<ICmpInst>(operation); test && depth > 0)
      return adopt(*test)
                 ? ConstantInt::getBool(test->getType(), ICmpInst::compare(APInt(2, sign + 1).zext(8),
                                                                           APInt(8, 1), test->getPredicate()))
                 : nullptr;
    if (!isa<ICmpInst, SelectInst, CastInst>(operation))
      return nullptr;
    SmallVector<Constant*> operands;
    for (Value* operand : operation->operands())
      if (!operands.emplace_back(evaluate(operand, sign, depth + 1)))
        return nullptr;
    return ConstantFoldInstOperands(operation, operands, operation->getDataLayout());
  }

  bool adopt(ICmpInst& test) {
    if (!left) {
      left = test.getOperand(0);
      right = test.getOperand(1);
    }
    if (test.isRelational() && !is_signed)
      is_signed = test.isSigned();
    return left == test.getOperand(0) && right == test.getOperand(1) &&
           (test.isEquality() || is_signed == test.isSigned());
  }
};

Value* as_two_way(ICmpInst& test) {
  using enum CmpInst::Predicate;
  Order order;
  unsigned outcomes = 0; // A bit each for less, equal and greater.
  for (int sign : {-1, 0, 1}) {
    Constant* outcome = order.evaluate(&test, sign);
    if (!isa_and_present<ConstantInt>(outcome))
      return nullptr;
    outcomes |= (outcome->isOneValue() ? 1U : 0U) << (sign + 1);
  }
  if (outcomes == 0 || outcomes == 7)
    return nullptr;
  constexpr CmpInst::Predicate predicates[] = {ICMP_ULT, ICMP_EQ, ICMP_ULE, ICMP_UGT, ICMP_NE, ICMP_UGE};
  CmpInst::Predicate predicate = predicates[outcomes - 1];
  return IRBuilder<>(&test).CreateICmp(
      order.is_signed.value_or(false) ? ICmpInst::getSignedPredicate(predicate) : predicate, order.left,
      order.right);
}

Value* flattened(Instruction& instruction) {
  if (!instruction.getType()->isIntegerTy(1))
    return nullptr;
  if (auto* test = dyn_cast<ICmpInst>(&instruction))
    return as_two_way(*test);
  CmpPredicate predicate;
  Value* left = nullptr;
  Value* right = nullptr;
  if (match(&instruction, m_Not(m_ICmp(predicate, m_Value(left), m_Value(right)))))
    return IRBuilder<>(&instruction).CreateICmp(CmpInst::getInversePredicate(predicate), left, right);
  return nullptr;
}

/// True if a loop's counter is multiplied by something other than a constant.
bool spans_rows(const SCEV* value) {
  auto is_variable = [](const SCEV* part) { return !isa<SCEVConstant>(part); };
  return SCEVExprContains(value, [&](const SCEV* part) {
    if (isa<SCEVMulExpr>(part))
      return count_if(part->operands(), is_variable) > 1 && SCEVExprContains(part, IsaPred<SCEVAddRecExpr>);
    return isa<SCEVAddRecExpr>(part) && is_variable(part->operands()[1]);
  });
}

/// Then its distance from any other such pointer fits a signed word.
bool stays_within(Value* pointer, const Value* base) {
  SmallSetVector<Value*, 8> sources;
  sources.insert(pointer);
  for (unsigned i = 0; i < sources.size(); ++i) {
    if (sources[i] == base)
      continue;
    if (auto* phi = dyn_cast<PHINode>(sources[i]))
      sources.insert_range(phi->incoming_values());
    else if (auto* step = dyn_cast<GEPOperator>(sources[i]); step && step->isInBounds())
      sources.insert(step->getPointerOperand());
    else
      return false;
  }
  return true;
}

/// A value of up to 64 bits that is to zero as the left side is to the right, or null.
const SCEV* distance_in(ICmpInst& test, ScalarEvolution& evolution) {
  const SCEV* left = evolution.getSCEV(test.getOperand(0));
  const SCEV* right = evolution.getSCEV(test.getOperand(1));
  if (!spans_rows(left) || !spans_rows(right))
    return nullptr;
  if (left->getType()->isPointerTy()) {
    const auto* base = dyn_cast<SCEVUnknown>(evolution.getPointerBase(left));
    bool ordered = base && base == evolution.getPointerBase(right) &&
                   (test.isEquality() || (test.isUnsigned() && all_of(test.operands(), [&](Value* side) {
                                            return stays_within(side, base->getValue());
                                          })));
    return ordered ? evolution.getMinusSCEV(left, right) : nullptr;
  }
  if (test.isEquality())
    return evolution.getMinusSCEV(left, right);

  Type* wide = IntegerType::get(test.getContext(), left->getType()->getIntegerBitWidth() + 64);
  auto extended = [&](const SCEV* side) {
    return test.isSigned() ? evolution.getSignExtendExpr(side, wide)
                           : evolution.getZeroExtendExpr(side, wide);
  };
  const SCEV* exact = evolution.getMinusSCEV(extended(left), extended(right));
  return evolution.getSignedRange(exact).getMinSignedBits() <= 64
             ? evolution.getTruncateExpr(exact, Type::getInt64Ty(test.getContext()))
             : nullptr;
}

} // namespace

void flatten_comparisons(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (Value* plain = flattened(instruction)) {
      instruction.replaceAllUsesWith(plain);
      instruction.eraseFromParent();
    }
}

void compare_distances(Function& function) {
  LoopAnalyses analyses(function);
  SCEVExpander expander(analyses.evolution, "distance", /*PreserveLCSSA=*/false);
  SmallVector<std::pair<ICmpInst*, const SCEV*>> distances;
  for (Instruction* instruction : instructions_in_loops(function))
    if (auto* test = dyn_cast<ICmpInst>(instruction); test && !test->getType()->isVectorTy())
      if (const SCEV* distance = distance_in(*test, analyses.evolution);
          distance && !spans_rows(distance) && expander.isSafeToExpand(distance))
        distances.emplace_back(test, distance);
  for (auto [test, distance] : distances) {
    Value* value = expander.expandCodeFor(distance, nullptr, test);
    test->setPredicate(test->getSignedPredicate());
    test->setSameSign(false);
    test->setOperand(0, value);
    test->setOperand(1, Constant::getNullValue(value->getType()));
  }
}

} // namespace perch::compiler
