// InstCombine would do these too, but it also trades signed arithmetic for bit tricks, which nobody can read.

#include "daemon/compiler/emit/opencl/lower.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler::opencl {
namespace {

/// As the PTX back end does.
Value* fused(IRBuilderBase& builder, Instruction& sum) {
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  if ((!subtracts && sum.getOpcode() != Instruction::FAdd) || !sum.hasAllowContract())
    return nullptr;
  for (unsigned side = 0; side < 2; ++side) {
    auto* product = dyn_cast<Instruction>(sum.getOperand(side));
    if (!product || product->getOpcode() != Instruction::FMul || !product->hasAllowContract() ||
        !product->hasOneUse())
      continue;
    Value* terms[] = {sum.getOperand(0), sum.getOperand(1)};
    terms[side] = product->getOperand(0);
    if (subtracts)
      terms[1] = builder.CreateFNeg(terms[1]);
    return builder.CreateFMA(terms[side], product->getOperand(1), terms[1 - side]);
  }
  return nullptr;
}

Value* plainer(IRBuilderBase& builder, Instruction& instruction) {
  Value* a = nullptr;
  Value* b = nullptr;
  const APInt* first = nullptr;
  const APInt* second = nullptr;
  if (match(&instruction, m_NSWAdd(m_Value(a), m_NSWMul(m_Value(b), m_AllOnes()))))
    return builder.CreateNSWSub(a, b);
  if (match(&instruction, m_NSWAdd(m_NSWAdd(m_Value(a), m_APInt(first)), m_APInt(second))) &&
      first->isSignedIntN(30) && second->isSignedIntN(30))
    return builder.CreateNSWAdd(a, builder.getInt(*first + *second));
  if (match(&instruction, m_SpecificICmp(CmpInst::ICMP_SGE, m_Value(a), m_NSWAdd(m_Value(b), m_One()))))
    return builder.CreateICmpSLT(b, a);
  return fused(builder, instruction);
}

} // namespace

void polish(Function& kernel) {
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    IRBuilder<> builder(&instruction);
    if (Value* replacement = plainer(builder, instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
}

} // namespace perch::compiler::opencl
