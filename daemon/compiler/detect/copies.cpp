#include "daemon/compiler/detect/copies.h"

#include "daemon/compiler/nest/loop_analyses.h"
#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* two_arrays_tag = "perch.two_arrays";
constexpr unsigned held_operands = 3; // The target, the source or value, and the length.
constexpr unsigned widest_element_log = 3;

/// The type in which the function touches the same memory, so that the array keeps one type.
Type* element_type(MemIntrinsic& call, unsigned bytes) {
  for (Instruction& access : instructions(*call.getFunction())) {
    Value* address = getLoadStorePointerOperand(&access);
    Type* type = address ? getLoadStoreType(&access) : nullptr;
    if (type && (type->isFloatTy() || type->isDoubleTy()) && type->getPrimitiveSizeInBits() == 8 * bytes &&
        any_of(call.args(), [&](Value* argument) {
          return argument->getType()->isPointerTy() &&
                 getUnderlyingObject(argument) == getUnderlyingObject(address);
        }))
      return type;
  }
  return IntegerType::get(call.getContext(), 8 * bytes);
}

} // namespace

struct CopyLoops::Plan {
  Plan(MemIntrinsic& call, ScalarEvolution& evolution) : call(&call) {
    auto* copy = dyn_cast<MemTransferInst>(&call);
    size_log = std::min({widest_element_log, Log2(call.getDestAlign().valueOrOne()),
                         copy ? Log2(copy->getSourceAlign().valueOrOne()) : widest_element_log,
                         evolution.getMinTrailingZeros(evolution.getSCEV(call.getLength()))});
    element = element_type(call, 1U << size_log);
    if (!isa<MemMoveInst>(call))
      return;
    const SCEV* shift =
        evolution.getMinusSCEV(evolution.getSCEV(call.getRawDest()), evolution.getSCEV(copy->getRawSource()));
    two_arrays = isa<SCEVCouldNotCompute>(shift);
    may_go_forwards = two_arrays || !evolution.isKnownPositive(shift);
    may_go_backwards = !two_arrays && !evolution.isKnownNonPositive(shift);
  }

  MemIntrinsic* call;
  unsigned size_log = 0;
  Type* element = nullptr;
  bool two_arrays = false;
  bool may_go_forwards = true;
  bool may_go_backwards = false;
};

CopyLoops::CopyLoops(Function& function) {
  SmallVector<Instruction*> calls = instructions_in_loops(function);
  erase_if(calls, [](const Instruction* call) {
    return !isa<MemSetInst, MemTransferInst>(call) || cast<MemIntrinsic>(call)->isVolatile() ||
           !cast<MemIntrinsic>(call)->getLength()->getType()->isIntegerTy(64);
  });
  if (calls.empty())
    return;
  std::vector<Plan> plans;
  {
    LoopAnalyses analyses(function);
    for (Instruction* call : calls)
      plans.emplace_back(*cast<MemIntrinsic>(call), analyses.evolution);
  }
  for (const Plan& plan : plans) {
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
      add_loop(plan, forwards, false);
    if (plan.may_go_backwards)
      add_loop(plan, backwards, true);
    plan.call->eraseFromParent();
  }
}

void CopyLoops::add_loop(const Plan& plan, Instruction* before, bool backwards) {
  MemIntrinsic& call = *plan.call;
  IRBuilder<> builder(before);
  Value* zero = builder.getInt64(0);
  Value* one = builder.getInt64(1);
  // No object has 2^63 bytes, so the count is signed.
  Value* count = plan.size_log == 0 ? call.getLength() : builder.CreateLShr(call.getLength(), plan.size_log);
  Instruction* end =
      SplitBlockAndInsertIfThen(builder.CreateICmpSGT(count, zero), before->getIterator(), false);
  BasicBlock* preheader = end->getParent();
  BasicBlock* exit = preheader->splitBasicBlock(end);
  BasicBlock* body = BasicBlock::Create(call.getContext(), "copy", call.getFunction(), exit);
  preheader->getTerminator()->setSuccessor(0, body);

  builder.SetInsertPoint(body);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  PHINode* counter = builder.CreatePHI(builder.getInt64Ty(), 2);
  Copy& copy = copies_.emplace_back(cast<MemIntrinsic>(call.clone()));
  for (unsigned i = 0; i < held_operands; ++i) {
    Value* operand = call.getArgOperand(i);
    copy.holders.push_back(builder.Insert(new BitCastInst(operand, operand->getType())));
    copy.call->setArgOperand(i, PoisonValue::get(operand->getType()));
  }
  Value* index = backwards ? builder.CreateNSWSub(builder.CreateNSWSub(count, one), counter) : counter;
  auto at = [&](Value* start) { return builder.CreateInBoundsGEP(plan.element, start, index); };
  const unsigned bits = 8U << plan.size_log;
  Value* value = call.getArgOperand(1);
  if (isa<MemSetInst>(call))
    value = builder.CreateBitCast(builder.CreateMul(builder.CreateZExt(value, builder.getIntNTy(bits)),
                                                    builder.getInt(APInt::getSplat(bits, APInt(8, 1)))),
                                  plan.element);
  else
    value = builder.CreateLoad(plan.element, at(value));
  copy.store = builder.CreateStore(value, at(call.getRawDest()));
  if (plan.two_arrays)
    copy.store->setMetadata(two_arrays_tag, MDNode::get(call.getContext(), {}));
  Value* next = builder.CreateNSWAdd(counter, one);
  copy.latch = builder.CreateCondBr(builder.CreateICmpSLT(next, count), body, exit);
  counter->addIncoming(zero, preheader);
  counter->addIncoming(next, body);
}

// A region may have been spliced in around any of these blocks, so they stay. The loop makes the call, once.
CopyLoops::~CopyLoops() {
  for (auto& [call, holders, store, latch] : copies_) {
    for (auto [i, holder] : enumerate(holders))
      call->setArgOperand(i, holder);
    store->setMetadata(two_arrays_tag, nullptr);
    call->copyMetadata(*store);
    call->insertBefore(store->getIterator());
    Value* stored = store->getValueOperand();
    store->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructions(stored);
    latch->setCondition(ConstantInt::getFalse(latch->getContext()));
  }
}

std::vector<const BasicBlock*> CopyLoops::headers() const {
  std::vector<const BasicBlock*> headers;
  headers.reserve(copies_.size());
  for (const Copy& copy : copies_)
    headers.push_back(copy.latch->getSuccessor(0));
  return headers;
}

bool needs_two_arrays(const Instruction& store) {
  return store.hasMetadata(two_arrays_tag);
}

} // namespace perch::compiler
