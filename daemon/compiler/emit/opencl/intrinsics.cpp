// The calls that OpenCL has no builtin for, in terms of simpler operations. Each holds for any width.
//
// Operands are built in statements of their own, since C++ leaves the order of arguments open, and the source
// must not depend on which compiler built Perch.

#include "daemon/compiler/emit/opencl/lower.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

unsigned bits_of(const Value* value) {
  return value->getType()->getScalarSizeInBits();
}

Constant* like(const Value* value, std::uint64_t number) {
  return ConstantInt::get(value->getType(), APInt(64, number).zextOrTrunc(bits_of(value)));
}

bool has_builtins(const Value* value) {
  return bits_of(value) == 32 || bits_of(value) == 64;
}

Value* to_bits(IRBuilderBase& builder, Value* real) {
  return builder.CreateBitCast(real, builder.getIntNTy(bits_of(real)));
}

struct Checked {
  Value* result;
  Value* overflows;
};

Checked checked(IRBuilderBase& builder, BinaryOpIntrinsic& call) {
  Value* a = call.getLHS();
  Value* b = call.getRHS();
  const bool adds = call.getBinaryOp() == Instruction::Add;
  if (call.getBinaryOp() == Instruction::Mul) {
    const auto extend = [&](Value* value) {
      return builder.CreateIntCast(value, builder.getIntNTy(2 * bits_of(a)), call.isSigned());
    };
    Value* first = extend(a);
    Value* product = builder.CreateMul(first, extend(b));
    Value* result = builder.CreateTrunc(product, a->getType());
    return {result, builder.CreateICmpNE(extend(result), product)};
  }
  Value* result = builder.CreateBinOp(call.getBinaryOp(), a, b);
  if (!call.isSigned())
    return {result, adds ? builder.CreateICmpULT(result, a) : builder.CreateICmpULT(a, b)};
  Value* fell = builder.CreateICmpSLT(result, a);
  Value* should_fall = adds ? builder.CreateIsNeg(b) : builder.CreateICmpSGT(b, like(b, 0));
  return {result, builder.CreateXor(fell, should_fall)};
}

Value* saturated(IRBuilderBase& builder, SaturatingInst& call) {
  const auto [result, overflows] = checked(builder, call);
  const unsigned bits = bits_of(result);
  Value* limit =
      call.getBinaryOp() == Instruction::Add ? builder.getInt(APInt::getAllOnes(bits)) : like(result, 0);
  if (call.isSigned())
    limit = builder.CreateSelect(builder.CreateIsNeg(result), builder.getInt(APInt::getSignedMaxValue(bits)),
                                 builder.getInt(APInt::getSignedMinValue(bits)));
  return builder.CreateSelect(overflows, limit, result);
}

/// Swaps ever larger neighbours, from groups of `group` bits on.
Value* reversed(IRBuilderBase& builder, Value* value, unsigned group) {
  Value* all = builder.CreateZExt(value, computing_type(value->getType()));
  const unsigned bits = bits_of(all);
  for (; group < bits; group *= 2) {
    const APInt low = APInt::getSplat(bits, APInt::getLowBitsSet(2 * group, group));
    Value* raised = builder.CreateShl(builder.CreateAnd(all, low), group);
    all = builder.CreateOr(raised, builder.CreateAnd(builder.CreateLShr(all, group), low));
  }
  return builder.CreateTrunc(builder.CreateLShr(all, bits - bits_of(value)), value->getType());
}

Value* count_bits(IRBuilderBase& builder, Value* value, bool leading_zeros) {
  const auto count = [&](Value* word) -> Value* {
    return leading_zeros ? builder.CreateBinaryIntrinsic(Intrinsic::ctlz, word, builder.getFalse())
                         : builder.CreateUnaryIntrinsic(Intrinsic::ctpop, word);
  };
  Value* all = builder.CreateZExt(value, computing_type(value->getType()));
  Value* found = nullptr;
  if (has_builtins(all)) {
    found = count(all);
  } else {
    Value* upper = builder.CreateTrunc(builder.CreateLShr(all, 64), builder.getInt64Ty());
    Value* high = count(upper);
    found = builder.CreateAdd(high, count(builder.CreateTrunc(all, builder.getInt64Ty())));
    if (leading_zeros)
      found = builder.CreateSelect(builder.CreateIsNull(upper), found, high);
  }
  if (leading_zeros)
    found = builder.CreateSub(found, like(found, bits_of(all) - bits_of(value)));
  return builder.CreateZExtOrTrunc(found, value->getType());
}

Value* funnel_shift(IRBuilderBase& builder, CallInst& call, bool left) {
  Value* high = call.getArgOperand(0);
  Value* low = call.getArgOperand(1);
  if (bits_of(high) == 1)
    return left ? high : low;
  Constant* width = like(high, bits_of(high));
  Value* count = builder.CreateURem(call.getArgOperand(2), width);
  Value* rest = builder.CreateSub(width, count);
  Value* raised = builder.CreateShl(high, left ? count : rest);
  Value* joined = builder.CreateOr(raised, builder.CreateLShr(low, left ? rest : count));
  return builder.CreateSelect(builder.CreateIsNull(count), left ? high : low, joined);
}

Value* clamped(IRBuilderBase& builder, CallInst& call, bool is_signed) {
  IntegerType* wide = computing_type(call.getType());
  if (wide == call.getType())
    return nullptr;
  Value* value = call.getArgOperand(0);
  value = builder.CreateIntrinsic(call.getIntrinsicID(), {wide, value->getType()}, {value});
  const auto limit = [&](Intrinsic::ID pick, const APInt& bound) {
    value = builder.CreateBinaryIntrinsic(pick, value,
                                          builder.CreateIntCast(builder.getInt(bound), wide, is_signed));
  };
  if (is_signed) {
    limit(Intrinsic::smax, APInt::getSignedMinValue(bits_of(&call)));
    limit(Intrinsic::smin, APInt::getSignedMaxValue(bits_of(&call)));
  } else {
    limit(Intrinsic::umin, APInt::getMaxValue(bits_of(&call)));
  }
  return builder.CreateTrunc(value, call.getType());
}

/// Each class is one range of bit patterns, but for a NaN's sign.
Value* is_in_class(IRBuilderBase& builder, Value* value, FPClassTest classes) {
  const fltSemantics& format = value->getType()->getFltSemantics();
  const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
  const APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
  const APInt quiet = APFloat::getQNaN(format).bitcastToAPInt();
  const APInt sign = APInt::getSignMask(bits_of(value));
  const APInt zero = APInt::getZero(bits_of(value));
  const std::tuple<FPClassTest, APInt, APInt> ranges[] = {
      {fcPosZero, zero, zero + 1},        {fcPosSubnormal, zero + 1, normal}, {fcPosNormal, normal, infinity},
      {fcPosInf, infinity, infinity + 1}, {fcSNan, infinity + 1, quiet},      {fcQNan, quiet, sign}};
  Value* bits = to_bits(builder, value);
  Value* any = builder.getFalse();
  for (const auto& [positive, first, end] : ranges) {
    const bool plus = (classes & positive) != fcNone;
    const bool minus = (classes & fneg(positive)) != fcNone;
    if (!plus && !minus)
      continue;
    Value* tested = plus && minus ? builder.CreateAnd(bits, ~sign) : bits;
    Value* past = builder.CreateSub(tested, builder.getInt(plus ? first : first | sign));
    any = builder.CreateOr(any, builder.CreateICmpULT(past, builder.getInt(end - first)));
  }
  return any;
}

/// Unlike fmin and fmax, it passes a NaN on, and puts -0 below +0.
Value* extreme(IRBuilderBase& builder, Value* a, Value* b, bool least) {
  Value* bits = to_bits(builder, a);
  bits = builder.CreateBinOp(least ? Instruction::Or : Instruction::And, bits, to_bits(builder, b));
  Value* if_equal = builder.CreateBitCast(bits, a->getType());
  Value* result = builder.CreateSelect(builder.CreateFCmpOLT(a, b), least ? a : b, least ? b : a);
  result = builder.CreateSelect(builder.CreateFCmpOEQ(a, b), if_equal, result);
  return builder.CreateSelect(builder.CreateFCmpUNO(a, b), ConstantFP::getQNaN(a->getType()), result);
}

/// Out of range, it gives what x86 does.
Value* round_to_long(IRBuilderBase& builder, Value* value, Intrinsic::ID rounding) {
  Value* whole = builder.CreateUnaryIntrinsic(rounding, value);
  Value* fits = builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, whole),
                                      ConstantFP::get(value->getType(), 0x1p63));
  return builder.CreateSelect(fits, builder.CreateFPToSI(whole, builder.getInt64Ty()),
                              builder.getInt64(INT64_MIN));
}

} // namespace

Value* expand_call(IRBuilderBase& builder, CallInst& call) {
  Value* a = call.arg_size() > 0 ? call.getArgOperand(0) : nullptr;
  Value* b = call.arg_size() > 1 ? call.getArgOperand(1) : nullptr;
  if (const StringRef name = call.getCalledOperand()->getName(); name.starts_with("__nv_llr"))
    return round_to_long(builder, a, name.contains("rint") ? Intrinsic::rint : Intrinsic::round);
  if (auto* operation = dyn_cast<WithOverflowInst>(&call)) {
    const auto [result, overflows] = checked(builder, *operation);
    return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(call.getType()), result, 0),
                                     overflows, 1);
  }
  if (auto* operation = dyn_cast<SaturatingInst>(&call))
    return saturated(builder, *operation);
  if (auto* pick = dyn_cast<MinMaxIntrinsic>(&call); pick && !has_builtins(a))
    return builder.CreateSelect(builder.CreateICmp(pick->getPredicate(), a, b), a, b);
  if (auto* order = dyn_cast<CmpIntrinsic>(&call)) {
    Value* above = builder.CreateZExt(builder.CreateICmp(order->getGTPredicate(), a, b), call.getType());
    return builder.CreateSelect(builder.CreateICmp(order->getLTPredicate(), a, b),
                                Constant::getAllOnesValue(call.getType()), above);
  }

  const Intrinsic::ID id = call.getIntrinsicID();
  switch (id) {
  case Intrinsic::abs: {
    Value* negated = builder.CreateNeg(a);
    return builder.CreateSelect(builder.CreateIsNeg(a), negated, a);
  }
  case Intrinsic::bitreverse:
  case Intrinsic::bswap:
    return reversed(builder, a, id == Intrinsic::bswap ? 8 : 1);
  case Intrinsic::ctlz:
  case Intrinsic::ctpop:
    return has_builtins(a) ? nullptr : count_bits(builder, a, id == Intrinsic::ctlz);
  case Intrinsic::cttz: {
    Value* less = builder.CreateSub(a, like(a, 1));
    return builder.CreateUnaryIntrinsic(Intrinsic::ctpop, builder.CreateAnd(builder.CreateNot(a), less));
  }
  case Intrinsic::fshl:
  case Intrinsic::fshr:
    return funnel_shift(builder, call, id == Intrinsic::fshl);
  case Intrinsic::fptosi_sat:
  case Intrinsic::fptoui_sat:
    return clamped(builder, call, id == Intrinsic::fptosi_sat);
  case Intrinsic::is_fpclass:
    return is_in_class(builder, a, static_cast<FPClassTest>(cast<ConstantInt>(b)->getZExtValue()));
  case Intrinsic::minimum:
  case Intrinsic::maximum:
    return extreme(builder, a, b, id == Intrinsic::minimum);
  default:
    return nullptr;
  }
}

} // namespace perch::compiler::opencl
