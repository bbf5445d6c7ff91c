#include "daemon/compiler/analyse/chain.h"

#include "daemon/compiler/nest/edit.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

using enum Update::Operator;

std::optional<Update::Operator> extreme_operator(Intrinsic::ID intrinsic) {
  constexpr std::pair<Intrinsic::ID, Update::Operator> known[] = {
      {Intrinsic::smin, smin}, {Intrinsic::smax, smax},   {Intrinsic::umin, umin},
      {Intrinsic::umax, umax}, {Intrinsic::minnum, fmin}, {Intrinsic::maxnum, fmax}};
  for (auto [id, op] : known)
    if (id == intrinsic)
      return op;
  return std::nullopt;
}

std::optional<Update::Operator> binary_operator(unsigned opcode) {
  constexpr std::pair<unsigned, Update::Operator> known[] = {
      {Instruction::Add, add},     {Instruction::Sub, add},   {Instruction::Mul, mul},
      {Instruction::And, bit_and}, {Instruction::Or, bit_or}, {Instruction::Xor, bit_xor},
      {Instruction::FAdd, fadd},   {Instruction::FSub, fadd}, {Instruction::FMul, fmul}};
  for (auto [code, op] : known)
    if (code == opcode)
      return op;
  return std::nullopt;
}

/// What `a predicate b ? a : b` computes.
Intrinsic::ID picked_by(CmpInst::Predicate predicate) {
  if (CmpInst::isIntPredicate(predicate)) {
    if (CmpInst::isEquality(predicate))
      return Intrinsic::not_intrinsic;
    bool greater = ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate);
    if (CmpInst::isSigned(predicate))
      return greater ? Intrinsic::smax : Intrinsic::smin;
    return greater ? Intrinsic::umax : Intrinsic::umin;
  }
  CmpInst::Predicate ordered = CmpInst::getOrderedPredicate(predicate);
  if (ordered == CmpInst::FCMP_OGT || ordered == CmpInst::FCMP_OGE)
    return Intrinsic::maxnum;
  return ordered == CmpInst::FCMP_OLT || ordered == CmpInst::FCMP_OLE ? Intrinsic::minnum
                                                                      : Intrinsic::not_intrinsic;
}

/// The predicate with which the comparison relates `a` to `b`. C compares narrow integers after widening
/// them.
std::optional<CmpInst::Predicate> relation(CmpInst& comparison, Value* a, Value* b) {
  CmpInst::Predicate predicate = comparison.getPredicate();
  Value* left = comparison.getOperand(0);
  Value* right = comparison.getOperand(1);
  for (int turn = 0; turn < 2; ++turn) {
    if ((left == a && right == b) ||
        (match(left, m_SExt(m_Specific(a))) && match(right, m_SExt(m_Specific(b)))))
      return predicate;
    if (match(left, m_ZExt(m_Specific(a))) && match(right, m_ZExt(m_Specific(b))))
      return ICmpInst::getUnsignedPredicate(predicate);
    std::swap(left, right);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  return std::nullopt;
}

/// Follows the stored value back to the load. A value is *running* if it depends on the load.
class Follower {
public:
  Follower(LoadInst& load, const CompileOptions& options)
      : load_(load), options_(options), running_(dependents_of(load)),
        bits_(load.getType()->getScalarSizeInBits()) {}

  std::optional<Chain> run(StoreInst& store) {
    if (!follow(store.getValueOperand()) || !op_)
      return std::nullopt;
    // Sums and the like leave the low bits right however the value is widened. Extremes need one way.
    if (is_contained({smin, smax, umin, umax}, *op_) && sign_extends_ && zero_extends_)
      return std::nullopt;
    if (any_of(running_, [&](Instruction* i) { return i != &store && !chain_.steps.contains(i); }))
      return std::nullopt;
    chain_.op = *op_;
    return std::move(chain_);
  }

private:
  bool is_running(Value* value) const { return running_.contains(dyn_cast<Instruction>(value)); }

  bool applies(Update::Operator op) { return std::exchange(op_, op).value_or(op) == op; }

  bool may_reassociate(const Instruction& step) const {
    return !isa<FPMathOperator>(step) || step.hasAllowReassoc() || options_.reassociate;
  }

  bool follow(Value* value) {
    if (!is_running(value))
      return false;
    auto& step = *cast<Instruction>(value);
    Type* type = step.getType();
    if (type->isVectorTy() || type->isIntegerTy() != load_.getType()->isIntegerTy() ||
        type->getScalarSizeInBits() < bits_)
      return false;
    if (!chain_.steps.insert(&step) || &step == &load_)
      return true;

    if (auto* phi = dyn_cast<PHINode>(&step))
      return all_of(phi->incoming_values(), [&](Value* incoming) { return follow(incoming); });
    if (auto* select = dyn_cast<SelectInst>(&step))
      return is_running(select->getCondition())
                 ? follow_comparison(*select)
                 : follow(select->getTrueValue()) && follow(select->getFalseValue());
    if (isa<SExtInst, ZExtInst, TruncInst, FPExtInst, FPTruncInst>(step)) {
      sign_extends_ |= isa<SExtInst>(step);
      zero_extends_ |= isa<ZExtInst>(step);
      return follow(step.getOperand(0));
    }
    if (auto* call = dyn_cast<CallInst>(&step))
      return follow_call(*call);

    std::optional<Update::Operator> op = binary_operator(step.getOpcode());
    if (!op || !applies(*op) || !may_reassociate(step))
      return false;
    unsigned side = step.isCommutative() && is_running(step.getOperand(1)) ? 1 : 0;
    return !is_running(step.getOperand(1 - side)) && follow(step.getOperand(side));
  }

  bool follow_call(CallInst& call) {
    Intrinsic::ID intrinsic = call.getIntrinsicID();
    if (intrinsic == Intrinsic::fmuladd || intrinsic == Intrinsic::fma)
      return applies(fadd) && may_reassociate(call) && !is_running(call.getArgOperand(0)) &&
             !is_running(call.getArgOperand(1)) && follow(call.getArgOperand(2));
    if (!extreme_operator(intrinsic))
      return false;
    // Of -0 and +0, minnum may give either.
    if (isa<FPMathOperator>(call) && options_.exact_math)
      return false;
    unsigned side = is_running(call.getArgOperand(1)) ? 1 : 0;
    return follow_extreme(intrinsic, call.getArgOperand(side), call.getArgOperand(1 - side));
  }

  /// `x > most ? x : most`, or `wanted && x > most ? x : most`.
  bool follow_comparison(SelectInst& select) {
    Value* test = select.getCondition();
    Value* condition = nullptr;
    if (Value* first = nullptr, *second = nullptr;
        match(test, m_LogicalAnd(m_Value(first), m_Value(second)))) {
      if (is_running(first) || is_running(select.getTrueValue()))
        return false;
      chain_.steps.insert(cast<Instruction>(test));
      condition = first;
      test = second;
    }
    auto* comparison = dyn_cast<CmpInst>(test);
    auto predicate =
        comparison ? relation(*comparison, select.getTrueValue(), select.getFalseValue()) : std::nullopt;
    if (!predicate)
      return false;
    // Which of two zeros a comparison keeps, and what it makes of a NaN, depends on the order.
    if (isa<FCmpInst>(comparison) && !options_.reassociate) {
      FastMathFlags flags = comparison->getFastMathFlags() | select.getFastMathFlags();
      if (!flags.noNaNs() || !flags.noSignedZeros())
        return false;
    }

    unsigned side = is_running(select.getTrueValue()) ? 1 : 2;
    Chain::Extreme extreme{&select, picked_by(*predicate), select.getOperand(side),
                           select.getOperand(3 - side), condition};
    if (!follow_extreme(extreme.intrinsic, extreme.running, extreme.other))
      return false;
    chain_.steps.insert(comparison);
    for (Value* operand : comparison->operands())
      if (is_running(operand))
        chain_.steps.insert(cast<Instruction>(operand));
    chain_.extremes.push_back(extreme);
    return true;
  }

  bool follow_extreme(Intrinsic::ID intrinsic, Value* running, Value* other) {
    std::optional<Update::Operator> op = extreme_operator(intrinsic);
    if (!op || is_running(other) || !follow(running))
      return false;
    if (!other->getType()->isIntegerTy() || other->getType() == load_.getType())
      return applies(*op);
    // Among widened values, the other one too must fit the element.
    if (!zero_extends_)
      return ComputeMaxSignificantBits(other, load_.getDataLayout()) <= bits_ && applies(*op);
    return computeKnownBits(other, load_.getDataLayout()).countMaxActiveBits() <= bits_ &&
           applies(*op == smin || *op == umin ? umin : umax);
  }

  LoadInst& load_;
  const CompileOptions& options_;
  SmallPtrSet<Instruction*, 16> running_;
  unsigned bits_;
  Chain chain_;
  std::optional<Update::Operator> op_;
  bool sign_extends_ = false;
  bool zero_extends_ = false;
};

} // namespace

std::optional<Chain> find_chain(LoadInst& load, StoreInst& store, const CompileOptions& options) {
  Type* type = load.getType();
  bool whole_bytes = type->isIntegerTy() && type->getIntegerBitWidth() <= 64 &&
                     isPowerOf2_32(type->getIntegerBitWidth()) && type->getIntegerBitWidth() >= 8;
  if (!whole_bytes && !type->isFloatTy() && !type->isDoubleTy())
    return std::nullopt;
  return Follower(load, options).run(store);
}

void loosen(const Chain& chain) {
  for (Instruction* step : chain.steps) {
    step->dropPoisonGeneratingAnnotations();
    if (auto* call = dyn_cast<CallInst>(step))
      call->setAttributes({});
    if (isa<FPMathOperator>(step) && (chain.op == fadd || chain.op == fmul))
      step->setHasAllowReassoc(true);
  }
  // Backwards, because one may take the value of another that was found before it.
  for (const Chain::Extreme& extreme : reverse(chain.extremes)) {
    IRBuilder<> builder(extreme.select);
    Value* result = builder.CreateBinaryIntrinsic(extreme.intrinsic, extreme.running, extreme.other);
    if (extreme.condition)
      result = builder.CreateSelect(extreme.condition, result, extreme.running);
    extreme.select->replaceAllUsesWith(result);
    extreme.select->eraseFromParent();
  }
}

} // namespace perch::compiler
