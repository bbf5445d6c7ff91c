#include "daemon/compiler/detect/regularity.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned most_steps = 2000; // An expression is a graph, whose paths may be too many to follow.

/// Scalar evolution has no signed division, but Polly looks through one by a constant.
Value* dividend_of(const Value& value) {
  const auto* division = dyn_cast<BinaryOperator>(&value);
  return division && is_contained({Instruction::SDiv, Instruction::SRem}, division->getOpcode()) &&
                 isa<ConstantInt>(division->getOperand(1))
             ? division->getOperand(0)
             : nullptr;
}

class Judge {
public:
  /// With `sizes`, a counter may be multiplied by any fixed value, and otherwise only by a constant.
  Judge(const Loop& loop, ScalarEvolution& evolution, bool sizes = false)
      : loop_(loop), evolution_(evolution), sizes_(sizes) {}

  bool is_fixed(const SCEV* value) {
    if (auto known = fixed_.find(value); known != fixed_.end())
      return known->second;
    bool fixed = !SCEVExprContains(value, [&](const SCEV* part) {
      if (const auto* counter = dyn_cast<SCEVAddRecExpr>(part))
        return loop_.contains(counter->getLoop());
      Instruction* leaf = own_leaf(part);
      Value* source = !leaf ? nullptr : isa<LoadInst>(leaf) ? leaf->getOperand(0) : dividend_of(*leaf);
      return leaf && !(source && is_fixed(evolution_.getSCEV(source)));
    });
    return fixed_[value] = fixed;
  }

  bool is_affine(const SCEV* value) {
    if (++steps_ > most_steps || is_fixed(value))
      return steps_ <= most_steps;
    auto affine = [&](const SCEV* part) { return is_affine(part); };
    auto is_factor = [&](const SCEV* part) { return sizes_ ? is_fixed(part) : isa<SCEVConstant>(part); };
    ArrayRef<const SCEV*> parts = value->operands();
    if (isa<SCEVCastExpr, SCEVAddExpr, SCEVSMinExpr, SCEVSMaxExpr>(value))
      return all_of(parts, affine);
    if (isa<SCEVMulExpr>(value))
      return count_if(parts, is_factor) + 1 == std::ssize(parts) && all_of(parts, affine);
    if (isa<SCEVUDivExpr>(value))
      return isa<SCEVConstant>(parts[1]) && is_affine(parts[0]);
    if (isa<SCEVAddRecExpr>(value))
      return parts.size() == 2 && is_factor(parts[1]) && is_affine(parts[0]);
    Value* dividend = own_leaf(value) ? dividend_of(*own_leaf(value)) : nullptr;
    return dividend && is_affine(evolution_.getSCEV(dividend));
  }

  bool is_affine_test(Value* condition) {
    auto* test = dyn_cast<Instruction>(condition);
    if (!test || !loop_.contains(test))
      return true;
    if (++steps_ > most_steps)
      return false;
    if (test->getType()->isIntegerTy(1) &&
        is_contained({Instruction::And, Instruction::Or}, test->getOpcode()))
      return is_affine_test(test->getOperand(0)) && is_affine_test(test->getOperand(1));
    auto affine = [&](Value* side) {
      return evolution_.isSCEVable(side->getType()) && is_affine(evolution_.getSCEV(side));
    };
    return isa<ICmpInst>(test) ? all_of(test->operand_values(), affine) : affine(test);
  }

  Instruction* data_in(const SCEV* value) {
    Instruction* found = nullptr;
    SCEVExprContains(value, [&](const SCEV* part) {
      if (Instruction* leaf = own_leaf(part); leaf && !is_affine(part))
        found = leaf;
      return found != nullptr;
    });
    return found;
  }

private:
  Instruction* own_leaf(const SCEV* value) const {
    const auto* leaf = dyn_cast<SCEVUnknown>(value);
    auto* instruction = leaf ? dyn_cast<Instruction>(leaf->getValue()) : nullptr;
    return instruction && loop_.contains(instruction) ? instruction : nullptr;
  }

  const Loop& loop_;
  ScalarEvolution& evolution_;
  bool sizes_;
  unsigned steps_ = 0;
  DenseMap<const SCEV*, bool> fixed_;
};

} // namespace

bool is_fixed_in(const SCEV* value, const Loop& loop, ScalarEvolution& evolution) {
  return Judge(loop, evolution).is_fixed(value);
}

bool is_affine_address(const SCEV* address, const Loop& loop, ScalarEvolution& evolution) {
  return Judge(loop, evolution, /*sizes=*/true).is_affine(address);
}

Instruction* data_in(const SCEV* value, const Loop& loop, ScalarEvolution& evolution) {
  return Judge(loop, evolution, /*sizes=*/true).data_in(value);
}

Instruction* irregular_exit(const Loop& loop, const Loop& around, ScalarEvolution& evolution) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  for (BasicBlock* block : exiting)
    if (Instruction* end = block->getTerminator();
        !isa<BranchInst, SwitchInst>(end) || !Judge(around, evolution).is_affine_test(end->getOperand(0)))
      return end;
  return nullptr;
}

bool is_counted(const Loop& loop, const Loop& around, ScalarEvolution& evolution) {
  return loop.getUniqueExitBlock() && !irregular_exit(loop, around, evolution);
}

bool is_unsuitable(const Instruction& instruction) {
  if (const auto* call = dyn_cast<CallBase>(&instruction))
    return call->isVolatile() || (!isa<IntrinsicInst>(call) && !call->doesNotAccessMemory());
  return instruction.isAtomic() || instruction.isVolatile() || isa<AllocaInst, VAArgInst>(instruction);
}

} // namespace perch::compiler
