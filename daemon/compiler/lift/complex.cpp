#include "daemon/compiler/lift/complex.h"

#include "daemon/compiler/lift/lifter.h"
#include "daemon/compiler/normalise/complex.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Transforms/Utils/Local.h>

#include <cfloat>

using namespace llvm;

namespace perch::compiler {
namespace {

struct Complex {
  Value* re;
  Value* im;
};

/// Straight-line code with no fast-math flags.
class Arithmetic {
public:
  Arithmetic(IRBuilder<>& builder, Type* real) : b_(builder), real_(real) {}

  /// With the recovery of infinities in Annex G of the C standard.
  Complex product(Complex x, Complex y) {
    Value* x_infinite = is_infinite(x);
    Value* y_infinite = is_infinite(y);
    Value* overflowed = is_infinite({mul(x.re, y.re), mul(x.im, y.im)});
    overflowed = b_.CreateOr(overflowed, is_infinite({mul(x.re, y.im), mul(x.im, y.re)}));
    auto recovered = [&](Complex z, Value* infinite) {
      Complex boxed = direction(z);
      return choose(infinite, boxed, without_nans(z));
    };
    Complex left = recovered(x, x_infinite);
    Complex infinite = scaled(times(left, recovered(y, y_infinite)), real(INFINITY));
    Complex plain = times(x, y);
    Value* recovers = b_.CreateOr({x_infinite, y_infinite, overflowed});
    return choose(b_.CreateAnd(recovers, is_nan(plain)), infinite, plain);
  }

  /// As libgcc has it from version 12, with the same recovery.
  Complex quotient(Complex x, Complex y) {
    Complex bearing = direction(y); // First, because a GPU's product need not keep the sign of a NaN.
    if (real_->isFloatTy())
      return recovered_quotient(x, y, bearing, in_double(x, y));
    Value* scale = safe_scale(x, y);
    x = scaled(x, scale);
    y = scaled(y, scale);
    return recovered_quotient(x, y, bearing, by_ratio(x, y));
  }

private:
  Value* real(double value) { return ConstantFP::get(real_, value); }
  Value* mul(Value* x, Value* y) { return b_.CreateFMul(x, y); }
  Value* abs(Value* x) { return b_.CreateUnaryIntrinsic(Intrinsic::fabs, x); }
  Value* below(Value* x, double limit) { return b_.CreateFCmpOLT(abs(x), real(limit)); }
  Value* is_infinite(Value* x) { return b_.CreateFCmpOEQ(abs(x), real(INFINITY)); }
  Value* is_infinite(Complex z) { return b_.CreateOr({is_infinite(z.re), is_infinite(z.im)}); }
  Value* is_finite(Complex z) { return b_.CreateAnd({below(z.re, INFINITY), below(z.im, INFINITY)}); }
  Value* is_nan(Value* x) { return b_.CreateFCmpUNO(x, x); }
  Value* is_nan(Complex z) { return b_.CreateAnd({is_nan(z.re), is_nan(z.im)}); }

  static Complex each(Complex z, function_ref<Value*(Value*)> change) { return {change(z.re), change(z.im)}; }
  Complex scaled(Complex z, Value* factor) { return {mul(z.re, factor), mul(z.im, factor)}; }
  Complex over(Complex z, Value* divisor) {
    return {b_.CreateFDiv(z.re, divisor), b_.CreateFDiv(z.im, divisor)};
  }
  Complex choose(Value* first, Complex x, Complex y) {
    return {b_.CreateSelect(first, x.re, y.re), b_.CreateSelect(first, x.im, y.im)};
  }
  Complex times(Complex x, Complex y) {
    Complex by_re = scaled(x, y.re);
    Complex by_im = scaled(x, y.im);
    return {b_.CreateFSub(by_re.re, by_im.im), b_.CreateFAdd(by_im.re, by_re.im)};
  }
  Complex times_conjugate(Complex x, Complex y) { return times(x, {y.re, b_.CreateFNeg(y.im)}); }

  /// ±1 for an infinite part, and ±0 for any other.
  Complex direction(Complex z) {
    return each(
        z, [&](Value* x) { return b_.CreateCopySign(b_.CreateSelect(is_infinite(x), real(1), real(0)), x); });
  }
  Complex without_nans(Complex z) {
    return each(z, [&](Value* x) { return b_.CreateSelect(is_nan(x), real(0), x); });
  }

  Complex in_double(Complex x, Complex y) {
    auto widen = [&](Value* part) { return b_.CreateFPExt(part, b_.getDoubleTy()); };
    x = each(x, widen);
    y = each(y, widen);
    Complex numerator = times_conjugate(x, y);
    Complex squares{mul(y.re, y.re), mul(y.im, y.im)};
    return each(over(numerator, b_.CreateFAdd(squares.re, squares.im)),
                [&](Value* part) { return b_.CreateFPTrunc(part, real_); });
  }

  Value* is_steep(Complex z) {
    Complex sizes{abs(z.re), abs(z.im)};
    return b_.CreateFCmpOLT(sizes.re, sizes.im);
  }

  /// A power of two for both operands, which keeps `by_ratio` clear of overflow and underflow.
  Value* safe_scale(Complex x, Complex y) {
    constexpr double huge = DBL_MAX / 2;
    constexpr double scalable = huge * DBL_EPSILON;
    Value* larger = b_.CreateSelect(is_steep(y), y.im, y.re);
    auto vanishes = [&](Value* part, Value* other) {
      return b_.CreateAnd({below(part, DBL_MIN), below(other, scalable), below(larger, scalable)});
    };
    Value* grows = b_.CreateOr({below(larger, DBL_EPSILON), vanishes(x.re, x.im), vanishes(x.im, x.re)});
    Value* scale = b_.CreateSelect(grows, real(1 / DBL_EPSILON), real(1));
    return b_.CreateSelect(b_.CreateFCmpOGE(abs(larger), real(huge)), real(0.5), scale);
  }

  /// Smith's method: it divides through by the divisor's larger part.
  Complex by_ratio(Complex x, Complex y) {
    Value* steep = is_steep(y);
    auto [smaller, larger] = choose(steep, y, {y.im, y.re});
    Complex z = choose(steep, x, {x.im, x.re});
    Value* ratio = b_.CreateFDiv(smaller, larger);
    Value* normal = b_.CreateFCmpOGT(abs(ratio), real(DBL_MIN));
    Complex quick = scaled(z, ratio);
    Complex turned = choose(normal, quick, scaled(over(z, larger), smaller));
    Value* re = b_.CreateFAdd(turned.re, z.im);
    Value* steep_im = b_.CreateFSub(turned.im, z.re);
    Value* im = b_.CreateSelect(steep, steep_im, b_.CreateFSub(z.re, turned.im));
    return over({re, im}, b_.CreateFAdd(mul(smaller, ratio), larger));
  }

  Complex recovered_quotient(Complex x, Complex y, Complex bearing, Complex plain) {
    Value* by_zero = b_.CreateAnd({b_.CreateFCmpOEQ(y.re, real(0)), b_.CreateFCmpOEQ(y.im, real(0))});
    Value* grows = b_.CreateAnd({is_infinite(x), is_finite(y)});
    Value* shrinks = b_.CreateAnd({is_infinite(y), is_finite(x)});
    Complex left = choose(grows, direction(x), x);
    Complex limit = times_conjugate(left, choose(grows, y, bearing));
    limit = scaled(limit, b_.CreateSelect(grows, real(INFINITY), real(0)));
    limit = choose(by_zero, scaled(x, b_.CreateCopySign(real(INFINITY), y.re)), limit);
    Value* recovers = b_.CreateOr({by_zero, grows, shrinks});
    return choose(b_.CreateAnd(recovers, is_nan(plain)), limit, plain);
  }

  IRBuilder<>& b_;
  Type* real_;
};

Value* part_of(IRBuilder<>& builder, Value* pair, unsigned index) {
  return pair->getType()->isVectorTy() ? builder.CreateExtractElement(pair, index)
                                       : builder.CreateExtractValue(pair, index);
}

void expand(CallInst& call, ComplexOperation operation) {
  IRBuilder<> builder(&call);
  Arithmetic arithmetic(builder, call.getArgOperand(0)->getType());
  Complex x{call.getArgOperand(0), call.getArgOperand(1)};
  Complex y{call.getArgOperand(2), call.getArgOperand(3)};
  Complex result =
      operation == ComplexOperation::product ? arithmetic.product(x, y) : arithmetic.quotient(x, y);
  Value* pair = PoisonValue::get(call.getType());
  for (auto [index, part] : {std::pair(0U, result.re), std::pair(1U, result.im)})
    pair = pair->getType()->isVectorTy() ? builder.CreateInsertElement(pair, part, index)
                                         : builder.CreateInsertValue(pair, part, index);
  call.replaceAllUsesWith(pair);
  call.eraseFromParent();
  for (User* user : to_vector(pair->users()))
    if (auto* part = cast<Instruction>(user); isa<ExtractValueInst, ExtractElementInst>(part))
      if (Value* plain = simplifyInstruction(part, part->getDataLayout())) {
        part->replaceAllUsesWith(plain);
        part->eraseFromParent();
      }
  RecursivelyDeleteTriviallyDeadInstructions(pair);
}

/// True at run time if the host's library divides in another way. The first quotient tells the textbook's
/// method from Smith's, and the others show whether it scales and whether subnormals are flushed.
Value* divides_otherwise(IRBuilder<>& builder, const Function& library) {
  Type* real = library.getArg(0)->getType();
  const double most = real->isFloatTy() ? FLT_MAX : DBL_MAX;
  const double least = real->isFloatTy() ? FLT_TRUE_MIN : DBL_TRUE_MIN;
  const double probes[][4] = {{5, 3, 7, 13}, {most, most / 3, most, most / 7}, {5 * least, least, 1, 0.25}};
  FunctionCallee divide = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      library.getName(), library.getFunctionType(), library.getAttributes());
  Value* differs = builder.getFalse();
  for (const auto& probe : probes) {
    auto operands = map_to_vector(probe, [&](double x) -> Value* { return ConstantFP::get(real, x); });
    Value* theirs = builder.CreateCall(divide, operands);
    Complex ours = Arithmetic(builder, real).quotient({operands[0], operands[1]}, {operands[2], operands[3]});
    for (auto [index, part] : {std::pair(0U, ours.re), std::pair(1U, ours.im)}) {
      Value* bits = to_word(builder, part_of(builder, theirs, index));
      differs = builder.CreateOr(differs, builder.CreateICmpNE(bits, to_word(builder, part)));
    }
  }
  return differs;
}

} // namespace

void expand_complex_calls(Lifter& lifter) {
  for (Function& library : make_early_inc_range(*lifter.nest.code)) {
    std::optional<ComplexOperation> operation = complex_operation(library);
    if (!operation)
      continue;
    if (operation == ComplexOperation::quotient && !library.use_empty())
      lifter.nest.vetoes.push_back(lifter.binder.input(divides_otherwise(lifter.binder.builder(), library)));
    while (!library.use_empty())
      expand(*cast<CallInst>(library.user_back()), *operation);
    library.eraseFromParent();
  }
}

} // namespace perch::compiler
