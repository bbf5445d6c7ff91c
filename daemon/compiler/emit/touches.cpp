// One question covers as much code as it can, so that loops stay as LLVM would have them:
//
//   an original nest                  on the way in, where the runtime may know its arrays already
//   another loop that calls nothing   before the loop, about any memory
//   any other load or store           before it, about its own bytes
//   a call                            before it, about any memory
//
// A call may lead to another replacement, which leaves new data on the device, so no answer lasts past one.
// Nor does it last past an atomic access, which may wait for another thread's call.

#include "daemon/compiler/emit/touches.h"

#include "daemon/compiler/emit/runtime.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/MemoryLocation.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

using abi::Touch;

constexpr const char* original_tag = "perch.original";

struct Question {
  Instruction* before;
  Touch how;
  SmallSetVector<Value*, 4> pointers;
  Value* bytes = nullptr;
};

MDNode* original_of(const Instruction& instruction) {
  return instruction.getMetadata(original_tag);
}

/// The header, or what is loaded from it.
bool belongs_to_runtime(const Value* pointer) {
  const Value* object = getUnderlyingObject(pointer);
  const auto* load = dyn_cast<LoadInst>(object);
  return load ? belongs_to_runtime(load->getPointerOperand())
              : isa<GlobalVariable>(object) && object->getName() == header_name;
}

bool may_be_kept(const Value* pointer) {
  if (!pointer->getType()->isPointerTy() || pointer->getType()->getPointerAddressSpace() != 0)
    return false;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects);
  return any_of(objects, [](const Value* object) {
    const auto* global = dyn_cast<GlobalVariable>(object);
    return !isa<AllocaInst>(object) && !(global && global->isConstant()) && !belongs_to_runtime(object);
  });
}

bool is_region_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee ? callee->hasFnAttribute(generated_attribute)
                : call && belongs_to_runtime(call->getCalledOperand());
}

bool may_touch_kept(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (!call) {
    const std::optional<MemoryLocation> place = MemoryLocation::getOrNone(&instruction);
    return place && may_be_kept(place->Ptr);
  }
  if (const auto* intrinsic = dyn_cast<IntrinsicInst>(call))
    if (intrinsic->isAssumeLikeIntrinsic() || intrinsic->getIntrinsicID() == Intrinsic::stacksave ||
        intrinsic->getIntrinsicID() == Intrinsic::stackrestore ||
        intrinsic->getIntrinsicID() == Intrinsic::prefetch)
      return false;
  const MemoryEffects effects = call->getMemoryEffects()
                                    .getWithoutLoc(IRMemLocation::InaccessibleMem)
                                    .getWithoutLoc(IRMemLocation::ErrnoMem);
  // An allocator must stay in order with loads and stores, so its memory effects cannot say this.
  if (effects.doesNotAccessMemory() || is_region_call(instruction) || call->hasFnAttr("perch-ignores-kept"))
    return false;
  return !effects.onlyAccessesArgPointees() || any_of(call->args(), [](const Value* argument) {
    return may_be_kept(argument) ||
           (argument->getType()->isVectorTy() && argument->getType()->isPtrOrPtrVectorTy());
  });
}

bool may_run_regions(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return instruction.isAtomic() || instruction.isVolatile();
  return !isa<IntrinsicInst>(call) && (is_region_call(*call) || !call->doesNotAccessMemory());
}

class Questions {
public:
  explicit Questions(Function& function) : dominators_(function), loops_(dominators_) {
    std::vector<Instruction*> touching;
    SmallVector<std::pair<BasicBlock*, BasicBlock*>> entries;
    for (BasicBlock& block : function) {
      if (!dominators_.isReachableFromEntry(&block))
        continue;
      for (Instruction& instruction : block) {
        if (may_touch_kept(instruction))
          touching.push_back(&instruction);
        if (may_run_regions(instruction))
          for (const Loop* loop = loops_.getLoopFor(&block); loop; loop = loop->getParentLoop())
            calling_.insert(loop);
      }
      for (BasicBlock* next : successors(&block))
        if (MDNode* nest = original_of(*next->getTerminator());
            nest && nest != original_of(*block.getTerminator()))
          entries.emplace_back(&block, next);
    }
    for (auto [from, to] : entries) {
      originals_[original_of(*to->getTerminator())].push_back(all_.size());
      all_.push_back({SplitBlockPredecessors(to, from, ".original", &dominators_, &loops_)->getTerminator(),
                      Touch::original});
    }
    for (Instruction* instruction : touching)
      cover(*instruction);
  }

  ArrayRef<Question> all() const { return all_; }

private:
  void cover(Instruction& instruction) {
    if (const auto found = originals_.find(original_of(instruction)); found != originals_.end()) {
      for (std::size_t question : found->second)
        add_pointers(all_[question], instruction);
      return;
    }
    if (BasicBlock* preheader = quiet_loop_around(instruction)) {
      auto [known, fresh] = before_loops_.try_emplace(preheader, all_.size());
      if (fresh)
        all_.push_back({preheader->getTerminator(), Touch::anything});
      return add_pointers(all_[known->second], instruction);
    }
    if (auto* block = dyn_cast<MemIntrinsic>(&instruction)) {
      if (auto* copy = dyn_cast<MemTransferInst>(block))
        ask_exactly(instruction, Touch::read, copy->getRawSource(), copy->getLength());
      return ask_exactly(instruction, Touch::write, block->getRawDest(), block->getLength());
    }
    const std::optional<MemoryLocation> place = MemoryLocation::getOrNone(&instruction);
    if (!place || !place->Size.isPrecise() || place->Size.isScalable())
      return add_pointers(all_.emplace_back(&instruction, Touch::anything), instruction);
    ask_exactly(
        instruction, isa<LoadInst>(instruction) ? Touch::read : Touch::write, const_cast<Value*>(place->Ptr),
        ConstantInt::get(Type::getInt64Ty(instruction.getContext()), place->Size.getValue().getFixedValue()));
  }

  void ask_exactly(Instruction& instruction, Touch how, Value* pointer, Value* bytes) {
    if (may_be_kept(pointer))
      all_.emplace_back(&instruction, how, SmallSetVector<Value*, 4>(), bytes).pointers.insert(pointer);
  }

  /// The preheader of the outermost loop around the instruction that runs no region, or null.
  BasicBlock* quiet_loop_around(const Instruction& instruction) {
    Loop* outermost = nullptr;
    for (Loop* loop = loops_.getLoopFor(instruction.getParent()); loop && !calling_.contains(loop);
         loop = loop->getParentLoop())
      outermost = loop;
    if (!outermost || outermost->getHeader()->isEHPad())
      return nullptr;
    BasicBlock* preheader = outermost->getLoopPreheader();
    return preheader ? preheader : InsertPreheaderForLoop(outermost, &dominators_, &loops_, nullptr, false);
  }

  /// The pointers that the instruction's own come from, as far as they exist when the question is asked. By
  /// them the runtime sees that the code would fault on device memory.
  void add_pointers(Question& question, Instruction& instruction) const {
    const auto* store = dyn_cast<StoreInst>(&instruction);
    for (Value* operand : instruction.operands()) {
      if (!may_be_kept(operand) || isa<Function>(operand) || (store && operand != store->getPointerOperand()))
        continue;
      SmallVector<const Value*> objects{operand};
      if (question.before != &instruction)
        getUnderlyingObjects(operand, objects);
      for (const Value* object : objects)
        if (may_be_kept(object) && dominators_.dominates(object, question.before))
          question.pointers.insert(const_cast<Value*>(object));
    }
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  SmallPtrSet<const Loop*, 8> calling_;
  DenseMap<MDNode*, SmallVector<std::size_t, 1>> originals_; // Both give places in all_.
  DenseMap<BasicBlock*, std::size_t> before_loops_;
  std::vector<Question> all_;
};

/// A block that returns zero, which the function's attributes must then allow.
BasicBlock* add_early_return(Function& function) {
  function.removeFnAttr(Attribute::NoReturn);
  AttributeMask promises = AttributeFuncs::getUBImplyingAttributes();
  for (Attribute::AttrKind kind : {Attribute::NonNull, Attribute::Range, Attribute::NoFPClass})
    promises.addAttribute(kind);
  function.removeRetAttrs(promises);
  for (Argument& argument : function.args()) {
    argument.removeAttr(Attribute::Returned);
    argument.removeAttr(Attribute::ReadOnly); // Bringing memory back writes it.
  }
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "refused", &function));
  Type* type = function.getReturnType();
  return builder.CreateRet(type->isVoidTy() ? nullptr : Constant::getNullValue(type))->getParent();
}

void ask(const Question& question, Value* pointers, BasicBlock* refused) {
  IRBuilder<> builder(question.before);
  MDNode* unlikely = MDBuilder(builder.getContext()).createUnlikelyBranchWeights();
  Instruction* go_on = SplitBlockAndInsertIfThen(is_keeping(builder), question.before, false, unlikely);
  builder.SetInsertPoint(go_on);
  for (auto [i, pointer] : enumerate(question.pointers))
    builder.CreateStore(pointer, word_at(builder, pointers, i));
  Value* bytes =
      question.bytes ? builder.CreateZExtOrTrunc(question.bytes, builder.getInt64Ty()) : builder.getInt64(0);
  Value* allowed = call_runtime(builder, offsetof(abi::Runtime, touch), builder.getInt64Ty(),
                                {builder.getInt64(static_cast<std::uint64_t>(question.how)), pointers,
                                 builder.getInt64(question.pointers.size()), bytes});
  builder.CreateCondBr(builder.CreateIsNotNull(allowed), go_on->getSuccessor(0), refused);
  go_on->eraseFromParent();
}

} // namespace

void mark_original(ArrayRef<BasicBlock*> blocks) {
  // An original with a region inside it is ordinary code, since that region may leave data on the device.
  for (BasicBlock* block : blocks)
    if (const MDNode* outer = original_of(*block->getTerminator()))
      for (Instruction& instruction : instructions(*block->getParent()))
        if (original_of(instruction) == outer)
          instruction.setMetadata(original_tag, nullptr);
  MDNode* nest = MDNode::getDistinct(blocks.front()->getContext(), {});
  for (BasicBlock* block : blocks)
    for (Instruction& instruction : *block)
      instruction.setMetadata(original_tag, nest);
}

void announce_touches(Function& function) {
  const Questions questions(function);
  std::size_t most_pointers = 1;
  for (const Question& question : questions.all())
    most_pointers = std::max(most_pointers, question.pointers.size());
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  Value* pointers = new_local(builder, builder.getPtrTy(), most_pointers);
  BasicBlock* refused = add_early_return(function);
  for (const Question& question : questions.all())
    ask(question, pointers, refused);
  for (Instruction& instruction : instructions(function))
    instruction.setMetadata(original_tag, nullptr);
}

} // namespace perch::compiler
