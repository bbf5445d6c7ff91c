#include "daemon/compiler/detect/copy_plan.h"

#include "daemon/compiler/nest/loop_analyses.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr unsigned widest_element_log = 3;
constexpr unsigned most_extents = 3;
constexpr unsigned deepest_product = 6;
constexpr std::uint64_t largest_constant = 1 << 12;

/// The base pointer, or where it is loaded from.
const SCEV* home_of(Value* address, ScalarEvolution& evolution) {
  const SCEV* base = evolution.getPointerBase(evolution.getSCEV(address));
  const auto* leaf = dyn_cast<SCEVUnknown>(base);
  auto* load = leaf ? dyn_cast<LoadInst>(leaf->getValue()) : nullptr;
  return load ? evolution.getSCEV(load->getPointerOperand()) : base;
}

/// The loads and stores in the loops around the call that seem to touch its arrays.
SmallVector<Instruction*> neighbours_of(MemIntrinsic& call, LoopAnalyses& analyses) {
  SmallVector<const SCEV*, 2> homes;
  for (Value* argument : call.args())
    if (argument->getType()->isPointerTy())
      homes.push_back(home_of(argument, analyses.evolution));
  SmallVector<Instruction*> found;
  for (BasicBlock* block : analyses.loops.getLoopFor(call.getParent())->getOutermostLoop()->blocks())
    for (Instruction& access : *block)
      if (Value* address = getLoadStorePointerOperand(&access);
          address && is_contained(homes, home_of(address, analyses.evolution)))
        found.push_back(&access);
  return found;
}

/// The neighbours' type if it fits, so that the array keeps one.
Type* element_type(MemIntrinsic& call, ArrayRef<Instruction*> neighbours, ScalarEvolution& evolution) {
  unsigned size_log = std::min({widest_element_log, Log2(call.getDestAlign().valueOrOne()),
                                evolution.getMinTrailingZeros(evolution.getSCEV(call.getLength()))});
  if (auto* copy = dyn_cast<MemTransferInst>(&call))
    size_log = std::min(size_log, Log2(copy->getSourceAlign().valueOrOne()));
  for (Instruction* access : neighbours)
    if (Type* type = getLoadStoreType(access);
        (type->isFloatTy() || type->isDoubleTy()) && type->getPrimitiveSizeInBits() == 8U << size_log)
      return type;
  return IntegerType::get(call.getContext(), 8U << size_log);
}

struct Factors {
  SmallVector<Value*, 3> sizes;
  std::uint64_t constant = 1;
  unsigned bits = 48; // The sizes' product must fit these. That leaves room for the constant.

  bool add(Value* value, unsigned depth = 0) {
    if (Value* narrow = nullptr; match(value, m_ZExtOrSExt(m_Value(narrow))) && isa<MulOperator>(narrow))
      value = narrow;
    const unsigned width = value->getType()->getIntegerBitWidth();
    if (auto* number = dyn_cast<ConstantInt>(value))
      return (constant *= number->getLimitedValue(largest_constant + 1)) <= largest_constant && width == 64;
    auto* product = dyn_cast<MulOperator>(value);
    if (!product || depth > deepest_product) {
      sizes.push_back(value);
      return width >= 32;
    }
    if (width < 64 && !product->hasNoSignedWrap())
      bits = std::min(bits, width - 1);
    return add(product->getOperand(0), depth + 1) && add(product->getOperand(1), depth + 1);
  }
};

/// In how many products the addresses have the size. The more, the further in its dimension lies.
unsigned uses_as_stride(Value* size, ArrayRef<Instruction*> neighbours, ScalarEvolution& evolution) {
  const SCEV* plain = evolution.getSCEV(size);
  while (isa<SCEVCastExpr>(plain))
    plain = plain->operands().front();
  auto has_size = [&](const SCEV* value) {
    return SCEVExprContains(value, [&](const SCEV* part) { return part == plain; });
  };
  unsigned uses = 0;
  for (Instruction* access : neighbours)
    SCEVExprContains(evolution.getSCEV(getLoadStorePointerOperand(access)), [&](const SCEV* part) {
      uses += isa<SCEVAddRecExpr>(part) && has_size(part->operands()[1]);
      return false;
    });
  return uses;
}

bool has_rows(Instruction* access, ScalarEvolution& evolution) {
  return SCEVExprContains(evolution.getSCEV(getLoadStorePointerOperand(access)), [](const SCEV* part) {
    return isa<SCEVAddRecExpr>(part)
               ? !isa<SCEVConstant>(part->operands()[1])
               : isa<SCEVMulExpr>(part) && any_of(part->operands(), IsaPred<SCEVAddRecExpr>);
  });
}

void find_extents(CopyPlan& plan, ArrayRef<Instruction*> neighbours, ScalarEvolution& evolution) {
  Factors factors;
  if (plan.may_go_backwards || !factors.add(plan.call->getLength()) || factors.sizes.size() < 2 ||
      factors.sizes.size() > most_extents || factors.constant == 0 ||
      factors.constant % (plan.element->getPrimitiveSizeInBits() / 8) != 0 ||
      none_of(neighbours, [&](Instruction* access) { return has_rows(access, evolution); }))
    return;
  SmallVector<std::pair<unsigned, unsigned>, most_extents> order;
  for (auto [place, size] : enumerate(factors.sizes))
    order.emplace_back(uses_as_stride(size, neighbours, evolution), place);
  sort(order);
  for (auto [uses, place] : order)
    plan.extents.push_back(factors.sizes[place]);
  plan.bytes = factors.constant;
  plan.limit = std::uint64_t{1} << (factors.bits / order.size());
}

} // namespace

CopyPlan plan_copy(MemIntrinsic& call, LoopAnalyses& analyses) {
  ScalarEvolution& evolution = analyses.evolution;
  SmallVector<Instruction*> neighbours = neighbours_of(call, analyses);
  CopyPlan plan{&call, element_type(call, neighbours, evolution)};
  if (auto* move = dyn_cast<MemMoveInst>(&call)) {
    const SCEV* shift = evolution.getMinusSCEV(evolution.getSCEV(move->getRawDest()),
                                               evolution.getSCEV(move->getRawSource()));
    plan.two_arrays = isa<SCEVCouldNotCompute>(shift);
    plan.may_go_forwards = plan.two_arrays || !evolution.isKnownPositive(shift);
    plan.may_go_backwards = !plan.two_arrays && !evolution.isKnownNonPositive(shift);
  }
  find_extents(plan, neighbours, evolution);
  return plan;
}

} // namespace perch::compiler
