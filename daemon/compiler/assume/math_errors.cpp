#include "daemon/compiler/assume/math_errors.h"

#include "daemon/compiler/nest/math.h"

#include <llvm/Analysis/SimplifyQuery.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr int margin_bits = 4;

/// A zero from these is an underflow, unless their first argument is zero.
bool may_underflow_to_zero(StringRef name, const Type& type) {
  return is_contained(
      {"atan2", "erfc", "exp", "exp10", "exp2", "ldexp", "nextafter", "pow", "scalbn", "tgamma"},
      type.isFloatTy() ? name.drop_back() : name);
}

} // namespace

bool is_impure_math(const CallInst& call) {
  return !call.doesNotAccessMemory() && !isa<IntrinsicInst>(call) && !call.isNoBuiltin() &&
         call.getType()->isFloatingPointTy() && device_call(call);
}

// C sets errno for a domain error, whose result is a NaN; for a pole or an overflow, whose result is
// infinite; and for an underflow.
Value* leaves_errno(IRBuilderBase& builder, CallInst& call) {
  Type* type = call.getType();
  Value* first = call.getArgOperand(0);
  Value* zero = ConstantFP::getZero(type);
  Intrinsic::ID native = device_call(call)->intrinsic;
  if (call.onlyReadsMemory() || (native != Intrinsic::not_intrinsic && native != Intrinsic::sqrt))
    return builder.getTrue();
  if (native == Intrinsic::sqrt)
    return cannotBeOrderedLessThanZero(first, SimplifyQuery(call.getDataLayout()))
               ? builder.getTrue()
               : builder.CreateFCmpUGE(first, zero);

  const fltSemantics& format = type->getFltSemantics();
  auto power_of_two = [&](int exponent) { return ConstantFP::get(type, std::ldexp(1.0, exponent)); };
  Value* size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, &call);
  Value* bounded =
      builder.CreateFCmpOLT(size, power_of_two(APFloat::semanticsMaxExponent(format) - margin_bits));
  Value* normal =
      builder.CreateFCmpOGT(size, power_of_two(APFloat::semanticsMinExponent(format) + margin_bits));
  bool underflows = may_underflow_to_zero(call.getCalledFunction()->getName(), *type);
  Value* truly_zero = builder.CreateFCmpOEQ(underflows ? first : &call, zero);
  return builder.CreateAnd(bounded, builder.CreateOr(normal, truly_zero));
}

} // namespace perch::compiler
