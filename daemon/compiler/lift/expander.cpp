#include "daemon/compiler/lift/expander.h"

#include "daemon/compiler/nest/decline.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

using namespace llvm;

namespace perch::compiler {
namespace {

[[noreturn]] void decline_expression() {
  throw Decline("expression", "a value in the nest cannot be recomputed from the loop counters");
}

/// n choose k, modulo 2^64. The twos in k! are shifted out of a wider product, and the odd rest has an
/// inverse.
Value* binomial(IRBuilder<>& builder, Value* n, unsigned k) {
  if (k == 1)
    return n;
  if (k > 20)
    decline_expression();
  std::uint64_t factorial = 1;
  Value* wide = builder.CreateZExt(n, builder.getInt128Ty());
  Value* product = wide;
  for (unsigned i = 1; i < k; ++i) {
    factorial *= i + 1;
    product = builder.CreateMul(product, builder.CreateSub(wide, builder.getIntN(128, i)));
  }
  int twos = std::countr_zero(factorial);
  Value* shifted = builder.CreateTrunc(builder.CreateLShr(product, twos), builder.getInt64Ty());
  return builder.CreateMul(shifted, builder.getInt(APInt(64, factorial >> twos).multiplicativeInverse()));
}

} // namespace

void decline_value(const Value& value) {
  const auto* instruction = dyn_cast<Instruction>(&value);
  throw Decline("expression", std::string("the result of ") +
                                  (instruction ? instruction->getOpcodeName() : "a constant") +
                                  " cannot be passed to or from a kernel");
}

Value* Expander::expand(const SCEV* expression) {
  if (Value* known = expanded_.lookup(expression))
    return known;
  Value* value = compute(expression);
  return expanded_[expression] = value;
}

Value* Expander::compute(const SCEV* expression) {
  Type* type = expression->getType();
  auto operand = [&](unsigned i) { return expand(expression->operands()[i]); };
  auto fold = [&](auto combine) {
    Value* result = operand(0);
    for (unsigned i = 1; i < expression->operands().size(); ++i)
      result = combine(result, operand(i));
    return result;
  };
  switch (expression->getSCEVType()) {
  case scConstant:
    return cast<SCEVConstant>(expression)->getValue();
  case scUnknown:
    return leaf_(cast<SCEVUnknown>(expression)->getValue());
  case scTruncate:
    return builder_.CreateTrunc(operand(0), type);
  case scZeroExtend:
    return builder_.CreateZExt(operand(0), type);
  case scSignExtend:
    return builder_.CreateSExt(operand(0), type);
  case scPtrToInt:
    return builder_.CreatePtrToInt(operand(0), type);
  case scAddExpr:
    return fold([&](Value* a, Value* b) { return add(a, b); });
  case scMulExpr:
    return fold([&](Value* a, Value* b) { return builder_.CreateMul(a, b); });
  case scUDivExpr:
    return fold([&](Value* a, Value* b) {
      return builder_.CreateUDiv(
          a, builder_.CreateSelect(builder_.CreateIsNull(b), ConstantInt::get(type, 1), b));
    });
  case scAddRecExpr:
    return recurrence(*cast<SCEVAddRecExpr>(expression));
  case scSMaxExpr:
    return extreme(*cast<SCEVNAryExpr>(expression), CmpInst::ICMP_SGT);
  case scUMaxExpr:
    return extreme(*cast<SCEVNAryExpr>(expression), CmpInst::ICMP_UGT);
  case scSMinExpr:
    return extreme(*cast<SCEVNAryExpr>(expression), CmpInst::ICMP_SLT);
  case scUMinExpr:
  case scSequentialUMinExpr: // It differs only in how it treats poison, and there is none here.
    return extreme(*cast<SCEVNAryExpr>(expression), CmpInst::ICMP_ULT);
  default:
    decline_expression();
  }
}

Value* Expander::add(Value* a, Value* b) {
  if (b->getType()->isPointerTy())
    std::swap(a, b);
  return a->getType()->isPointerTy() ? builder_.CreatePtrAdd(a, b) : builder_.CreateAdd(a, b);
}

Value* Expander::extreme(const SCEVNAryExpr& expression, CmpInst::Predicate keeps_first) {
  Value* result = expand(expression.getOperand(0));
  for (const SCEV* operand : expression.operands().drop_front()) {
    Value* next = expand(operand);
    result = builder_.CreateSelect(builder_.CreateICmp(keeps_first, result, next), result, next);
  }
  return result;
}

// {a, +, b, +, c} is a + b * (n choose 1) + c * (n choose 2) after n iterations.
Value* Expander::recurrence(const SCEVAddRecExpr& expression) {
  Value* n = iteration_(expression.getLoop());
  Value* result = expand(expression.getStart());
  for (unsigned k = 1; k < expression.getNumOperands(); ++k) {
    Value* step = expand(expression.getOperand(k));
    if (k > 1 && step->getType()->getIntegerBitWidth() > 64)
      decline_expression();
    Value* times = builder_.CreateZExtOrTrunc(binomial(builder_, n, k), step->getType());
    result = add(result, builder_.CreateMul(step, times));
  }
  return result;
}

} // namespace perch::compiler
