#include "daemon/compiler/lift/intervals.h"

#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/lift/lifter.h"
#include "daemon/compiler/lift/scan.h"
#include "daemon/compiler/lift/writes.h"

#include <llvm/Analysis/ScalarEvolutionPatternMatch.h>

#include <numeric>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned wide_bits = 128;
constexpr std::uint64_t longest_stride = 1024; // Of a scan.

Instruction* own_leaf(const polly::Scop& scop, const SCEV* value) {
  const auto* leaf = dyn_cast<SCEVUnknown>(value);
  auto* instruction = leaf ? dyn_cast<Instruction>(leaf->getValue()) : nullptr;
  return instruction && scop.contains(instruction) ? instruction : nullptr;
}

/// Splits off the counters: {{a, +, 40}, +, 4} gives a and 4.
std::pair<const SCEV*, std::uint64_t> start_and_stride(const polly::Scop& scop, const SCEV* address) {
  std::uint64_t stride = 0;
  for (const SCEVAddRecExpr* walk = nullptr;
       (walk = dyn_cast<SCEVAddRecExpr>(address)) && scop.contains(walk->getLoop());
       address = walk->getStart()) {
    const auto* step = dyn_cast<SCEVConstant>(walk->getOperand(1));
    const unsigned twos = std::min(scop.getSE()->getMinTrailingZeros(walk->getOperand(1)), 32U);
    stride = std::gcd(stride, step ? step->getAPInt().abs().getLimitedValue() : std::uint64_t{1} << twos);
  }
  return {address, stride};
}

} // namespace

Intervals::Intervals(Lifter& lifter, polly::ScopStmt& statement)
    : lifter_(lifter), statement_(statement), evolution_(*lifter.scop.getSE()),
      builder_(lifter.binder.builder()) {}

const SCEV* Intervals::evolution_of(Value* value) const {
  return evolution_.getSCEV(value);
}

Basis Intervals::basis_of(const SCEV* value) {
  if (auto known = bases_.find(value); known != bases_.end())
    return known->second;
  const Basis basis = judge(value);
  return bases_[value] = basis;
}

Basis Intervals::judge(const SCEV* value) {
  if (Instruction* leaf = own_leaf(lifter_.scop, value))
    return isa<LoadInst>(leaf) ? judge(*cast<LoadInst>(leaf)) : Basis::type;
  Basis worst = Basis::fixed;
  for (const SCEV* part : value->operands())
    worst = std::max(worst, basis_of(part));
  if (const auto* walk = dyn_cast<SCEVAddRecExpr>(value)) {
    if (!walk->isAffine() || !walk->getLoop()->contains(statement_.getEntryBlock()))
      return Basis::type;
    return lifter_.scop.contains(walk->getLoop()) ? std::max(worst, Basis::counters) : worst;
  }
  const bool followed = isa<SCEVIntegralCastExpr, SCEVNAryExpr, SCEVUDivExpr>(value);
  return worst == Basis::fixed || followed ? worst : Basis::type;
}

Basis Intervals::judge(LoadInst& load) {
  if (lifter_.binder.is_hoisted(&load))
    return Basis::fixed;
  const SCEV* address = evolution_of(load.getPointerOperand());
  const Basis basis = basis_of(address);
  if (basis > Basis::counters || seems_written(lifter_.scop, *load.getPointerOperand()))
    return Basis::type;
  if (basis == Basis::fixed)
    return basis;
  // The guard sees to it that no other array's stores change what is scanned, but not that its own do not.
  const polly::ScopStmt* reader = lifter_.scop.getStmtFor(&load);
  const polly::MemoryAccess* read = reader ? reader->getArrayAccessOrNULLFor(&load) : nullptr;
  auto [start, stride] = start_and_stride(lifter_.scop, address);
  const bool unwritten = read && const_cast<polly::ScopArrayInfo*>(read->getScopArrayInfo())->isReadOnly();
  return unwritten && basis_of(start) == Basis::fixed && stride > 0 && stride <= longest_stride &&
                 load.getType()->isIntegerTy() &&
                 is_contained({8U, 16U, 32U, 64U}, load.getType()->getIntegerBitWidth())
             ? Basis::scan
             : Basis::type;
}

Value* Intervals::fixed(const SCEV* value) {
  SmallVector<LoadInst*> loads;
  SCEVExprContains(value, [&](const SCEV* part) {
    if (auto* load = cast_if_present<LoadInst>(own_leaf(lifter_.scop, part));
        load && !lifter_.binder.is_hoisted(load))
      loads.push_back(load);
    return false;
  });
  for (LoadInst* load : loads) {
    fixed(evolution_of(load->getPointerOperand()));
    lifter_.binder.load_ahead(*load);
  }
  return lifter_.binder.value(value);
}

const std::vector<Span>& Intervals::box() {
  if (!box_.empty())
    return box_;
  const Nest& nest = lifter_.nest;
  Expressions expressions(builder_, [&](char, unsigned p) {
    return parameter_value(nest.parameters[p], lifter_.binder.word(nest.parameters[p].input));
  });
  box_ = expressions.box(checked(lifter_.adopt(statement_.getDomain()).remove_divs().coalesce()),
                         parameter_ranges(nest));
  // The guard has yet to check the parameters.
  for (Span& span : box_)
    span = {builder_.CreateFreeze(span.first), builder_.CreateFreeze(span.count)};
  return box_;
}

Value* Intervals::runs() {
  return builder_.CreateICmpSGT(box().front().count, builder_.getInt64(0));
}

Value* Intervals::wide(std::int64_t value) {
  return ConstantInt::getSigned(builder_.getIntNTy(wide_bits), value);
}

Value* Intervals::min(Value* a, Value* b) {
  return builder_.CreateBinaryIntrinsic(Intrinsic::smin, a, b);
}

Value* Intervals::max(Value* a, Value* b) {
  return builder_.CreateBinaryIntrinsic(Intrinsic::smax, a, b);
}

Value* Intervals::is_within(Interval interval, Value* least, Value* greatest) {
  return builder_.CreateAnd(builder_.CreateICmpSGE(interval.least, least),
                            builder_.CreateICmpSLE(interval.greatest, greatest));
}

Interval Intervals::times(Interval a, Interval b) {
  Interval product;
  for (Value* left : {a.least, a.greatest})
    for (Value* right : {b.least, b.greatest}) {
      Value* corner = builder_.CreateMul(left, right);
      product = product.least ? Interval{min(product.least, corner), max(product.greatest, corner)}
                              : Interval{corner, corner};
    }
  return product;
}

Interval Intervals::of_type(const SCEV* value) {
  const unsigned bits = std::min<unsigned>(evolution_.getTypeSizeInBits(value->getType()), 64);
  return {wide(minIntN(bits)), wide(maxIntN(bits))};
}

/// The interval if it is valid and has not wrapped.
Interval Intervals::unless(Value* valid, Interval interval, const SCEV* value) {
  const Interval any = of_type(value);
  valid = builder_.CreateAnd(valid, is_within(interval, any.least, any.greatest));
  return {builder_.CreateSelect(valid, interval.least, any.least),
          builder_.CreateSelect(valid, interval.greatest, any.greatest)};
}

Interval Intervals::of(const SCEV* value) {
  if (auto known = intervals_.find(value); known != intervals_.end())
    return known->second;
  const Interval interval = compute(value);
  return intervals_[value] = interval;
}

/// Signed, with the dividend's sign.
Interval Intervals::remainder(Interval dividend, Interval divisor) {
  Value* most =
      builder_.CreateSub(max(max(divisor.greatest, builder_.CreateNeg(divisor.least)), wide(1)), wide(1));
  return {min(max(dividend.least, builder_.CreateNeg(most)), wide(0)),
          max(min(dividend.greatest, most), wide(0))};
}

Interval Intervals::compute(const SCEV* value) {
  auto is_wide = [&](const SCEV* part) {
    return part->getType()->isPointerTy() || part->getType()->getIntegerBitWidth() > 64;
  };
  if (is_wide(value) || (basis_of(value) != Basis::fixed && any_of(value->operands(), is_wide)))
    return of_type(value);
  if (basis_of(value) == Basis::fixed) {
    Value* only = builder_.CreateSExt(fixed(value), builder_.getIntNTy(wide_bits));
    return {only, only};
  }
  Value* always = builder_.getTrue();
  auto is_natural = [&](Interval each) { return builder_.CreateICmpSGE(each.least, wide(0)); };
  using namespace SCEVPatternMatch;
  if (const SCEV *dividend = nullptr, *divisor = nullptr;
      isa<SCEVAddExpr>(value) && match(value, m_scev_URem(m_SCEV(dividend), m_SCEV(divisor), evolution_))) {
    const Interval by = of(divisor);
    return unless(builder_.CreateICmpSGT(by.least, wide(0)),
                  {wide(0), builder_.CreateSub(by.greatest, wide(1))}, value);
  }
  if (isa<SCEVUnknown>(value))
    return of_leaf(value);

  ArrayRef<const SCEV*> parts = value->operands();
  Interval result = of(parts.front());
  auto fold = [&](auto combine) {
    for (const SCEV* part : parts.drop_front())
      result = combine(result, of(part));
    return result;
  };
  auto plus = [&](Interval a, Interval b) {
    return Interval{builder_.CreateAdd(a.least, b.least), builder_.CreateAdd(a.greatest, b.greatest)};
  };
  auto lesser = [&](Interval a, Interval b) {
    return Interval{min(a.least, b.least), min(a.greatest, b.greatest)};
  };
  auto greater = [&](Interval a, Interval b) {
    return Interval{max(a.least, b.least), max(a.greatest, b.greatest)};
  };
  auto if_natural = [&](auto combine) {
    return fold([&](Interval a, Interval b) {
      return unless(builder_.CreateAnd(is_natural(a), is_natural(b)), combine(a, b), value);
    });
  };
  switch (value->getSCEVType()) {
  case scSignExtend:
  case scTruncate:
    return unless(always, result, value);
  case scZeroExtend: {
    Value* natural = is_natural(result);
    Value* top = wide(static_cast<std::int64_t>(maxUIntN(parts.front()->getType()->getIntegerBitWidth())));
    return {builder_.CreateSelect(natural, result.least, wide(0)),
            builder_.CreateSelect(natural, result.greatest, top)};
  }
  case scAddExpr:
    return unless(always, fold(plus), value);
  case scMulExpr:
    return fold([&](Interval a, Interval b) { return unless(always, times(a, b), value); });
  case scSMinExpr:
    return fold(lesser);
  case scSMaxExpr:
    return fold(greater);
  case scUMinExpr:
    return if_natural(lesser);
  case scUMaxExpr:
    return if_natural(greater);
  case scUDivExpr:
    return if_natural([&](Interval a, Interval b) {
      auto divide = [&](Value* dividend, Value* divisor) {
        Type* word = builder_.getInt64Ty();
        return builder_.CreateZExt(builder_.CreateUDiv(builder_.CreateTrunc(dividend, word),
                                                       builder_.CreateTrunc(max(divisor, wide(1)), word)),
                                   dividend->getType());
      };
      return Interval{divide(a.least, b.greatest), divide(a.greatest, b.least)};
    });
  case scAddRecExpr:
    for (unsigned d = 0; parts.size() == 2 && d < statement_.getNumIterators(); ++d)
      if (statement_.getLoopForDimension(d) == cast<SCEVAddRecExpr>(value)->getLoop()) {
        auto widened = [&](Value* word) { return builder_.CreateSExt(word, result.least->getType()); };
        const Span span = box()[d];
        const Interval counter{
            widened(span.first),
            widened(builder_.CreateAdd(span.first, builder_.CreateSub(span.count, builder_.getInt64(1))))};
        return unless(always, plus(result, times(of(parts[1]), counter)), value);
      }
    return of_type(value);
  default:
    return of_type(value);
  }
}

Interval Intervals::of_leaf(const SCEV* leaf) {
  Instruction& instruction = *own_leaf(lifter_.scop, leaf);
  auto operand = [&](unsigned index) { return of(evolution_of(instruction.getOperand(index))); };
  if (may_scan && basis_of(leaf) == Basis::scan)
    return scan(cast<LoadInst>(instruction));
  if (instruction.getOpcode() == Instruction::SRem)
    return remainder(operand(0), operand(1));
  if (isa<SelectInst>(instruction)) {
    const Interval a = operand(1);
    const Interval b = operand(2);
    return {min(a.least, b.least), max(a.greatest, b.greatest)};
  }
  if (instruction.getOpcode() != Instruction::And)
    return of_type(leaf);
  const Interval mask = operand(1);
  return unless(builder_.CreateICmpSGE(mask.least, wide(0)), {wide(0), mask.greatest}, leaf);
}

Interval Intervals::scan(LoadInst& load) {
  const SCEV* address = evolution_of(load.getPointerOperand());
  auto [start, stride] = start_and_stride(lifter_.scop, address);
  const Interval offset = of(evolution_.getMinusSCEV(address, start));
  Type* word = builder_.getInt64Ty();
  Value* first = builder_.CreateTrunc(offset.least, word);
  Value* steps = builder_.CreateUDiv(builder_.CreateSub(builder_.CreateTrunc(offset.greatest, word), first),
                                     builder_.getInt64(stride));
  Value* number =
      builder_.CreateSelect(runs(), builder_.CreateAdd(steps, builder_.getInt64(1)), builder_.getInt64(0));
  Value* found =
      builder_.CreateCall(define_scan(*lifter_.site.code, cast<IntegerType>(load.getType()), stride),
                          {lifter_.binder.peek(), builder_.CreatePtrAdd(fixed(start), first), number});
  auto part = [&](unsigned index) {
    return builder_.CreateSExt(builder_.CreateExtractValue(found, index), offset.least->getType());
  };
  return {part(0), part(1)};
}

} // namespace perch::compiler
