// A narrow or odd integer is only ever held or converted. Each operation on one is done in a wider type, with
// the extension that its meaning needs, so C's own promotions never come into it.

#include "daemon/compiler/emit/opencl/lower.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

bool needs_widening(Type* type) {
  return type->isIntegerTy() && computing_type(type) != type;
}

Value* widen_arithmetic(IRBuilderBase& builder, BinaryOperator& operation) {
  Type* type = operation.getType();
  if (!needs_widening(type) || (type->isIntegerTy(1) && operation.isBitwiseLogicOp()))
    return nullptr;
  const Instruction::BinaryOps opcode = operation.getOpcode();
  const bool divides = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  Value* a = builder.CreateIntCast(operation.getOperand(0), computing_type(type),
                                   divides || opcode == Instruction::AShr);
  Value* b = builder.CreateIntCast(operation.getOperand(1), computing_type(type), divides);
  return builder.CreateTrunc(builder.CreateBinOp(opcode, a, b), type);
}

/// A nest with an alarm runs on past a division by zero, and on a CPU's OpenCL that would end the process.
void guard_divisor(IRBuilderBase& builder, BinaryOperator& division) {
  Value* divisor = division.getOperand(1);
  auto* known = dyn_cast<ConstantInt>(divisor);
  if (known && !known->isZero() && !known->isMinusOne())
    return;
  Value* traps = builder.CreateIsNull(divisor);
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    const unsigned bits = divisor->getType()->getIntegerBitWidth();
    Value* least =
        builder.CreateICmpEQ(division.getOperand(0), builder.getInt(APInt::getSignedMinValue(bits)));
    Value* negates = builder.CreateICmpEQ(divisor, builder.getInt(APInt::getAllOnes(bits)));
    traps = builder.CreateOr(traps, builder.CreateAnd(least, negates));
  }
  division.setOperand(1, builder.CreateSelect(traps, ConstantInt::get(divisor->getType(), 1), divisor));
}

Value* widen_comparison(IRBuilderBase& builder, ICmpInst& comparison) {
  Type* type = comparison.getOperand(0)->getType();
  if (!needs_widening(type))
    return nullptr;
  Value* a = builder.CreateIntCast(comparison.getOperand(0), computing_type(type), comparison.isSigned());
  Value* b = builder.CreateIntCast(comparison.getOperand(1), computing_type(type), comparison.isSigned());
  return builder.CreateICmp(comparison.getPredicate(), a, b);
}

Value* extend_sign(IRBuilderBase& builder, Value* value, Type* to) {
  const unsigned bits = value->getType()->getIntegerBitWidth();
  if (bits == 1)
    return builder.CreateSelect(value, Constant::getAllOnesValue(to), Constant::getNullValue(to));
  if (needs_widening(to))
    return builder.CreateTrunc(builder.CreateSExt(value, computing_type(to)), to);
  if (bits >= 8 && isPowerOf2_32(bits))
    return nullptr;
  const unsigned spare = to->getIntegerBitWidth() - bits;
  return builder.CreateAShr(builder.CreateShl(builder.CreateZExt(value, to), spare), spare);
}

Value* widen_cast(IRBuilderBase& builder, CastInst& cast) {
  Value* value = cast.getOperand(0);
  Type* to = cast.getType();
  switch (cast.getOpcode()) {
  case Instruction::Trunc:
    return to->isIntegerTy(1) ? builder.CreateIsNotNull(builder.CreateAnd(value, 1)) : nullptr;
  case Instruction::SExt:
    return extend_sign(builder, value, to);
  case Instruction::SIToFP:
  case Instruction::UIToFP:
    if (!needs_widening(value->getType()))
      return nullptr;
    value = builder.CreateIntCast(value, computing_type(value->getType()), isa<SIToFPInst>(cast));
    return builder.CreateCast(cast.getOpcode(), value, to);
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    if (!needs_widening(to))
      return nullptr;
    return builder.CreateTrunc(builder.CreateCast(cast.getOpcode(), value, computing_type(to)), to);
  case Instruction::PtrToInt:
    if (to->isIntegerTy(64))
      return nullptr;
    return builder.CreateZExtOrTrunc(builder.CreatePtrToInt(value, builder.getInt64Ty()), to);
  default:
    return nullptr;
  }
}

/// A pointer of the program's own is only a number on the device.
Value* add_offset(IRBuilderBase& builder, GetElementPtrInst& step) {
  if (step.getAddressSpace() != 0)
    return nullptr;
  Value* start = builder.CreatePtrToInt(step.getPointerOperand(), builder.getInt64Ty());
  Value* offset = emitGEPOffset(&builder, step.getDataLayout(), &step, /*NoAssumptions=*/true);
  return builder.CreateIntToPtr(builder.CreateAdd(start, offset), step.getType());
}

/// One test for each block that the cases lead to. Unlike C's `switch`, these leave `break` to the loops.
void test_in_turn(IRBuilderBase& builder, SwitchInst& choice) {
  BasicBlock* start = choice.getParent();
  MapVector<BasicBlock*, SmallVector<ConstantInt*>> ways;
  for (const auto& each : choice.cases())
    if (each.getCaseSuccessor() != choice.getDefaultDest())
      ways[each.getCaseSuccessor()].push_back(each.getCaseValue());
  const auto arrive_at = [&](BasicBlock* target) {
    for (PHINode& phi : target->phis()) {
      Value* value = phi.getIncomingValueForBlock(start);
      phi.removeIncomingValueIf([&](unsigned i) { return phi.getIncomingBlock(i) == start; }, false);
      phi.addIncoming(value, builder.GetInsertBlock());
    }
  };
  for (const auto& [target, values] : ways) {
    Value* any = nullptr;
    for (ConstantInt* value : values) {
      Value* equal = builder.CreateICmpEQ(choice.getCondition(), value);
      any = any ? builder.CreateOr(any, equal) : equal;
    }
    auto* rest = BasicBlock::Create(choice.getContext(), "", start->getParent(), target);
    builder.CreateCondBr(any, target, rest);
    arrive_at(target);
    builder.SetInsertPoint(rest);
  }
  builder.CreateBr(choice.getDefaultDest());
  arrive_at(choice.getDefaultDest());
  choice.eraseFromParent();
}

Value* rewrite(IRBuilderBase& builder, Instruction& instruction) {
  if (any_of(instruction.operands(), [](const Value* operand) { return operand->getType()->isVectorTy(); }))
    return nullptr;
  if (auto* operation = dyn_cast<BinaryOperator>(&instruction))
    return widen_arithmetic(builder, *operation);
  if (auto* comparison = dyn_cast<ICmpInst>(&instruction))
    return widen_comparison(builder, *comparison);
  if (auto* cast = dyn_cast<CastInst>(&instruction))
    return widen_cast(builder, *cast);
  if (auto* step = dyn_cast<GetElementPtrInst>(&instruction))
    return add_offset(builder, *step);
  if (auto* call = dyn_cast<CallInst>(&instruction))
    return expand_call(builder, *call);
  return nullptr;
}

} // namespace

IntegerType* computing_type(Type* integer) {
  const unsigned bits = integer->getIntegerBitWidth();
  if (bits > 128)
    cannot_express("needs integers of " + Twine(bits) + " bits");
  return IntegerType::get(integer->getContext(), std::max<unsigned>(32, PowerOf2Ceil(bits)));
}

void legalise(Function& kernel) {
  SmallVector<Instruction*> work(make_pointer_range(instructions(kernel)));
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      kernel.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter([&](Instruction* added) { work.push_back(added); }));
  while (!work.empty()) {
    Instruction* instruction = work.pop_back_val();
    builder.SetInsertPoint(instruction);
    if (auto* choice = dyn_cast<SwitchInst>(instruction)) {
      test_in_turn(builder, *choice);
    } else if (Value* replacement = rewrite(builder, *instruction)) {
      instruction->replaceAllUsesWith(replacement);
      instruction->eraseFromParent();
    } else if (instruction->isIntDivRem() && instruction->getType()->isIntegerTy()) {
      guard_divisor(builder, *cast<BinaryOperator>(instruction));
    }
  }
}

} // namespace perch::compiler::opencl
