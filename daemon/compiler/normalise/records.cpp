#include "daemon/compiler/normalise/records.h"

#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/normalise/steering.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace perch::compiler {
namespace {

constexpr std::uint64_t largest_split_record = 256; // In bytes.

Type* record_type(const Instruction& instruction) {
  const auto* store = dyn_cast<StoreInst>(&instruction);
  Type* type = store ? store->getValueOperand()->getType() : instruction.getType();
  if (!isa<LoadInst, StoreInst, PHINode, SelectInst>(instruction) || instruction.isVolatile() ||
      !type->isAggregateType() || type->isScalableTy() || type->isEmptyTy())
    return nullptr;
  // Nothing can be inserted between an invoke and its result's phi, nor ahead of a landing pad.
  if (isa<PHINode>(instruction) &&
      (instruction.getParent()->isEHPad() || any_of(instruction.operands(), IsaPred<InvokeInst>)))
    return nullptr;
  return instruction.getDataLayout().getTypeAllocSize(type) <= largest_split_record ? type : nullptr;
}

/// What `whole` does, for one field.
Instruction* for_field(Instruction& whole, Type* record, unsigned field) {
  IRBuilder<> builder(&whole);
  Type* type = ExtractValueInst::getIndexedType(record, field);
  auto part = [&](Value* value) { return builder.CreateExtractValue(value, field); };
  if (auto* select = dyn_cast<SelectInst>(&whole)) {
    Value* first = part(select->getTrueValue());
    return builder.Insert(SelectInst::Create(select->getCondition(), first, part(select->getFalseValue())));
  }
  if (auto* phi = dyn_cast<PHINode>(&whole)) {
    PHINode* own = builder.CreatePHI(type, phi->getNumIncomingValues());
    for (auto [value, block] : zip_equal(phi->incoming_values(), phi->blocks())) {
      builder.SetInsertPoint(block->getTerminator());
      own->addIncoming(
          own->getBasicBlockIndex(block) < 0 ? part(value) : own->getIncomingValueForBlock(block), block);
    }
    return own;
  }
  auto offset =
      whole.getDataLayout().getIndexedOffsetInType(record, {builder.getInt32(0), builder.getInt32(field)});
  Value* address = builder.CreateInBoundsPtrAdd(getLoadStorePointerOperand(&whole), builder.getInt64(offset));
  Align alignment = commonAlignment(getLoadStoreAlignment(&whole), offset);
  if (isa<LoadInst>(whole))
    return builder.CreateAlignedLoad(type, address, alignment);
  return builder.CreateAlignedStore(part(whole.getOperand(0)), address, alignment);
}

bool is_float_pair(const Type* type) {
  const auto* vector = dyn_cast<FixedVectorType>(type);
  return vector && vector->getNumElements() == 2 && vector->getElementType()->isFloatTy();
}

} // namespace

void split_records(Function& function) {
  SmallVector<Instruction*> pending = instructions_in_loops(function);
  while (!pending.empty()) {
    Instruction* whole = pending.pop_back_val();
    Type* record = record_type(*whole);
    if (!record)
      continue;
    IRBuilder<> builder(whole);
    if (isa<PHINode>(whole))
      builder.SetInsertPoint(whole->getParent()->getFirstInsertionPt());
    Value* joined = Constant::getNullValue(record);
    unsigned fields = record->isStructTy() ? record->getStructNumElements() : record->getArrayNumElements();
    for (unsigned field = 0; field < fields; ++field) {
      if (ExtractValueInst::getIndexedType(record, field)->isEmptyTy())
        continue;
      pending.push_back(for_field(*whole, record, field));
      if (!isa<StoreInst>(whole))
        joined = builder.CreateInsertValue(joined, pending.back(), field);
    }
    if (!isa<StoreInst>(whole))
      whole->replaceAllUsesWith(joined);
    whole->eraseFromParent();
  }
}

void split_float_pairs(Function& function) {
  bool found = false;
  for (const Instruction& instruction : instructions(function))
    for (const Value* operand : instruction.operands()) {
      if (operand->getType()->isVectorTy() && !is_float_pair(operand->getType()))
        return;
      found |= operand->getType()->isVectorTy();
    }
  if (found)
    run_passes(&function, "scalarizer<load-store>");
}

void drop_idle_stack_marks(Function& function) {
  for (Instruction& restore : make_early_inc_range(instructions(function))) {
    Instruction* save = nullptr;
    if (!match(&restore, m_Intrinsic<Intrinsic::stackrestore>(m_Instruction(save))) ||
        !match(save, m_OneUse(m_Intrinsic<Intrinsic::stacksave>())) ||
        save->getParent() != restore.getParent() ||
        any_of(make_range(std::next(save->getIterator()), restore.getIterator()),
               [](const Instruction& between) { return isa<AllocaInst, IntrinsicInst>(between); }))
      continue;
    restore.eraseFromParent();
    save->eraseFromParent();
  }
}

} // namespace perch::compiler
