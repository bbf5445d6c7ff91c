#include "daemon/compiler/lift/index_ranges.h"

#include "daemon/compiler/emit/expressions.h"
#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/lift/lifter.h"

using namespace llvm;

namespace perch::compiler {
namespace {

class RangeChecker {
public:
  explicit RangeChecker(Lifter& lifter)
      : lifter_(lifter), builder_(lifter.binder.builder()), expressions_(builder_, [this](char, unsigned p) {
          const Parameter& parameter = lifter_.nest.parameters[p];
          return parameter_value(parameter, lifter_.binder.word(parameter.input));
        }) {}

  /// Bounds each part of the sum by itself, which is exact for a rectangular nest.
  void check(const Delinearised::Range& range) {
    const isl::set& context = lifter_.nest.context;
    std::vector<Span> box = expressions_.box(lifter_.adopt(range.multiples), context);
    Value* least = builder_.getInt64(0);
    Value* greatest = least;
    for (auto [span, sizes] : zip_equal(box, range.sizes)) {
      Value* first = span.first;
      Value* last = builder_.CreateAdd(first, binary(Intrinsic::usub_sat, span.count, builder_.getInt64(1)));
      for (const SCEV* size : sizes) {
        Value* factor = lifter_.binder.value(size);
        first = exactly(Intrinsic::smul_with_overflow, first, factor);
        last = exactly(Intrinsic::smul_with_overflow, last, factor);
      }
      least = exactly(Intrinsic::sadd_with_overflow, least, binary(Intrinsic::smin, first, last));
      greatest = exactly(Intrinsic::sadd_with_overflow, greatest, binary(Intrinsic::smax, first, last));
    }
    APInt lowest = range.is_signed ? APInt::getSignedMinValue(range.bits).sext(64) : APInt(64, 0);
    fail_if(builder_.CreateICmpSLT(least, builder_.getInt(lowest)));
    fail_if(builder_.CreateICmpSGT(greatest, builder_.getInt(lowest + APInt::getLowBitsSet(64, range.bits))));
  }

  /// It means nothing for parameters that the guard refuses anyway.
  Value* failed() { return builder_.CreateFreeze(failed_); }

private:
  void fail_if(Value* condition) { failed_ = builder_.CreateOr(condition, failed_); }
  Value* binary(Intrinsic::ID operation, Value* a, Value* b) {
    return builder_.CreateBinaryIntrinsic(operation, a, b);
  }
  Value* exactly(Intrinsic::ID operation, Value* a, Value* b) {
    Value* result = binary(operation, a, b);
    fail_if(builder_.CreateExtractValue(result, 1));
    return builder_.CreateExtractValue(result, 0);
  }

  Lifter& lifter_;
  IRBuilder<>& builder_;
  Expressions expressions_;
  Value* failed_ = builder_.getFalse();
};

} // namespace

void check_index_ranges(Lifter& lifter) {
  if (lifter.delinearised.ranges.empty())
    return;
  RangeChecker checker(lifter);
  for (const Delinearised::Range& range : lifter.delinearised.ranges)
    checker.check(range);
  lifter.nest.vetoes.push_back(lifter.binder.input(checker.failed()));
}

} // namespace perch::compiler
