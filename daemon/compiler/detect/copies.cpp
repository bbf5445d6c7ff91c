#include "daemon/compiler/detect/copies.h"

#include "daemon/compiler/assume/checks.h"
#include "daemon/compiler/detect/copy_plan.h"
#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/normalise/steering.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* two_arrays_tag = "perch.two_arrays";
constexpr unsigned held_operands = 3; // The target, the source or value, and the length.

/// Each loop's iterations, outermost first. No object has 2^63 bytes, so they are signed.
SmallVector<Value*, 3> counts_of(const CopyPlan& plan, IRBuilder<>& builder) {
  const std::uint64_t element_bytes = plan.element->getPrimitiveSizeInBits() / 8;
  Value* length = plan.call->getLength();
  if (plan.extents.empty())
    return {element_bytes == 1 ? length : builder.CreateLShr(length, Log2_64(element_bytes))};
  SmallVector<Value*, 3> counts;
  for (Value* extent : plan.extents) {
    counts.push_back(builder.CreateSExt(extent, builder.getInt64Ty()));
    add_check(builder, builder.CreateICmpULT(counts.back(), builder.getInt64(plan.limit)));
  }
  if (plan.bytes > element_bytes)
    counts.push_back(builder.getInt64(plan.bytes / element_bytes));
  return counts;
}

/// Leaves the builder in a loop that runs at least once, and returns its counter.
PHINode* open_loop(IRBuilder<>& builder, Value* count, SmallVectorImpl<BranchInst*>& latches) {
  const DebugLoc location = builder.getCurrentDebugLocation();
  BasicBlock* preheader = builder.GetInsertBlock();
  BasicBlock* exit = preheader->splitBasicBlock(builder.GetInsertPoint());
  BasicBlock* body = BasicBlock::Create(exit->getContext(), "copy", exit->getParent(), exit);
  preheader->getTerminator()->setSuccessor(0, body);
  builder.SetInsertPoint(body);
  PHINode* counter = builder.CreatePHI(count->getType(), 2);
  auto* next = cast<Instruction>(builder.CreateNSWAdd(counter, builder.getInt64(1)));
  latches.push_back(builder.CreateCondBr(builder.CreateICmpSLT(next, count), body, exit));
  counter->addIncoming(builder.getInt64(0), preheader);
  counter->addIncoming(next, body);
  builder.SetInsertPoint(next);
  builder.SetCurrentDebugLocation(location);
  return counter;
}

StoreInst* copy_element(const CopyPlan& plan, Value* index, IRBuilder<>& builder) {
  auto at = [&](Value* start) { return builder.CreateInBoundsGEP(plan.element, start, index); };
  const unsigned bits = plan.element->getPrimitiveSizeInBits();
  Value* value = plan.call->getArgOperand(1);
  if (isa<MemSetInst>(plan.call))
    value = builder.CreateBitCast(builder.CreateMul(builder.CreateZExt(value, builder.getIntNTy(bits)),
                                                    builder.getInt(APInt::getSplat(bits, APInt(8, 1)))),
                                  plan.element);
  else
    value = builder.CreateLoad(plan.element, at(value));
  StoreInst* store = builder.CreateStore(value, at(plan.call->getRawDest()));
  if (plan.two_arrays)
    store->setMetadata(two_arrays_tag, MDNode::get(store->getContext(), {}));
  return store;
}

} // namespace

CopyLoops::CopyLoops(Function& function) {
  SmallVector<Instruction*> calls = instructions_in_loops(function);
  erase_if(calls, [](const Instruction* call) {
    return !isa<MemSetInst, MemTransferInst>(call) || cast<MemIntrinsic>(call)->isVolatile() ||
           !cast<MemIntrinsic>(call)->getLength()->getType()->isIntegerTy(64);
  });
  if (calls.empty())
    return;
  std::vector<CopyPlan> plans;
  {
    LoopAnalyses analyses(function);
    for (Instruction* call : calls)
      plans.push_back(plan_copy(*cast<MemIntrinsic>(call), analyses));
  }
  for (const CopyPlan& plan : plans) {
    Instruction* forwards = plan.call;
    Instruction* backwards = plan.call;
    if (plan.may_go_forwards && plan.may_go_backwards) {
      IRBuilder<> builder(plan.call);
      Value* shift =
          builder.CreatePtrDiff(builder.getInt8Ty(), plan.call->getRawDest(), plan.call->getArgOperand(1));
      SplitBlockAndInsertIfThenElse(builder.CreateICmpSGT(shift, Constant::getNullValue(shift->getType())),
                                    plan.call->getIterator(), &backwards, &forwards);
    }
    if (plan.may_go_forwards)
      add_loops(plan, forwards, false);
    if (plan.may_go_backwards)
      add_loops(plan, backwards, true);
    plan.call->eraseFromParent();
  }
}

void CopyLoops::add_loops(const CopyPlan& plan, Instruction* before, bool backwards) {
  // The checks get a block of their own, so that any region which holds the loops holds them too.
  if (!plan.extents.empty())
    before->getParent()->splitBasicBlock(before);
  IRBuilder<> builder(before);
  SmallVector<Value*, 3> counts = counts_of(plan, builder);
  Value* any = builder.CreateAnd(
      map_to_vector(counts, [&](Value* count) { return builder.CreateICmpSGT(count, builder.getInt64(0)); }));
  BasicBlock* head = before->getParent();
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(any, before->getIterator(), /*Unreachable=*/false));
  Copy& copy =
      copies_.emplace_back(cast<MemIntrinsic>(plan.call->clone()), cast<BranchInst>(head->getTerminator()));

  Value* index = nullptr;
  for (Value* count : counts) {
    Value* counter = open_loop(builder, count, copy.latches);
    index = index ? builder.CreateAdd(builder.CreateMul(index, count), counter) : counter;
  }
  if (backwards)
    index = builder.CreateNSWSub(builder.CreateNSWSub(counts.front(), builder.getInt64(1)), index);
  for (unsigned i = 0; i < held_operands; ++i) {
    Value* operand = plan.call->getArgOperand(i);
    copy.holders.push_back(builder.Insert(new BitCastInst(operand, operand->getType())));
    copy.call->setArgOperand(i, PoisonValue::get(operand->getType()));
  }
  copy.store = copy_element(plan, index, builder);
}

// A region may have been spliced in around these blocks, so they stay. The loops make the call, once.
CopyLoops::~CopyLoops() {
  for (auto& [call, entry, latches, holders, store] : copies_) {
    for (auto [i, holder] : enumerate(holders))
      call->setArgOperand(i, holder);
    store->setMetadata(two_arrays_tag, nullptr);
    call->copyMetadata(*store);
    call->insertBefore(store->getIterator());
    Value* stored = store->getValueOperand();
    store->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructions(stored);
    if (latches.size() > 1) // Two negative extents make a length too.
      entry->setCondition(ConstantInt::getTrue(call->getContext()));
    for (BranchInst* latch : latches)
      latch->setCondition(ConstantInt::getFalse(call->getContext()));
  }
}

std::vector<const BasicBlock*> CopyLoops::headers() const {
  std::vector<const BasicBlock*> headers;
  for (const Copy& copy : copies_)
    for (const BranchInst* latch : copy.latches)
      headers.push_back(latch->getSuccessor(0));
  return headers;
}

bool needs_two_arrays(const Instruction& store) {
  return store.hasMetadata(two_arrays_tag);
}

} // namespace perch::compiler
