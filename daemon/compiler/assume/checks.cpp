#include "daemon/compiler/assume/checks.h"

#include "daemon/compiler/assume/side_exits.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/walker.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* check_name = "perch.check";

// After these two arguments come the tail's, and then the outcome of each region around the check.
constexpr unsigned fixed_arguments = 2;

CallInst* call_check(IRBuilderBase& builder, ArrayRef<Value*> arguments) {
  auto* type = FunctionType::get(builder.getVoidTy(), {builder.getInt1Ty(), builder.getPtrTy()}, true);
  CallInst* check = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(check_name, type), arguments);
  check->setOnlyReadsMemory();
  return check;
}

/// A function that holds a copy of the exit's tail, and the values that it must be given.
std::pair<Function*, SmallVector<Value*>> outline_tail(const SideExit& exit) {
  BasicBlock* source = exit.branch->getParent();
  Function& function = *source->getParent();
  ValueToValueMapTy copies;
  SmallVector<BasicBlock*> blocks{BasicBlock::Create(function.getContext())};
  for (BasicBlock* block : exit.tail)
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies));
  copies[source] = blocks.front();
  BranchInst::Create(blocks[1], blocks.front());

  SmallSetVector<Value*, 8> values;
  for (BasicBlock* block : blocks)
    for (Instruction& instruction : *block) {
      // Of all ways from `source`, only the exit leads into the tail.
      if (auto* phi = dyn_cast<PHINode>(&instruction))
        phi->removeIncomingValueIf([&](unsigned i) { return copies.count(phi->getIncomingBlock(i)) == 0; });
      instruction.dropDbgRecords();
      instruction.setDebugLoc({});
      instruction.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
      for (Value* operand : instruction.operand_values())
        if (isa<Instruction, Argument>(operand) && copies.count(operand) == 0)
          values.insert(operand);
    }

  auto* type = FunctionType::get(function.getReturnType(),
                                 to_vector(map_range(values, std::mem_fn(&Value::getType))), false);
  Function* tail = Function::Create(type, GlobalValue::PrivateLinkage, "perch.tail", function.getParent());
  if (function.hasPersonalityFn())
    tail->setPersonalityFn(function.getPersonalityFn());
  for (auto [value, argument] : zip_equal(values, tail->args()))
    copies[value] = &argument;
  for (BasicBlock* block : blocks)
    block->insertInto(tail);
  remapInstructionsInBlocks(blocks, copies);
  return {tail, to_vector(values)};
}

void gather(const SideExit& exit) {
  auto [tail, values] = outline_tail(exit);
  IRBuilder<> builder(exit.branch);
  Value* condition = exit.branch->getCondition();
  values.insert(values.begin(), {exit.side == 0 ? builder.CreateNot(condition) : condition, tail});
  call_check(builder, values);
  exit.tail.front()->removePredecessor(exit.branch->getParent(), /*KeepOneInputPHIs=*/true);
  builder.CreateBr(exit.branch->getSuccessor(1 - exit.side))
      ->copyMetadata(*exit.branch, {LLVMContext::MD_loop});
  exit.branch->eraseFromParent();
}

void restore(CallInst& check, Function& tail) {
  Instruction* end = SplitBlockAndInsertIfElse(condition_of(check), check.getIterator(), /*Unreachable=*/true,
                                               MDBuilder(check.getContext()).createLikelyBranchWeights());
  IRBuilder<> builder(end->getParent());
  end->eraseFromParent();
  SmallVector<Value*> arguments(drop_begin(check.args(), fixed_arguments));
  for (Value* outcome : drop_begin(arguments, tail.arg_size()))
    emit_if(builder, builder.CreateIsNotNull(outcome), [&] {
      call_runtime(builder, offsetof(abi::Runtime, abandon), builder.getVoidTy(),
                   {builder.CreateIntToPtr(outcome, builder.getPtrTy())});
    });
  CallInst* call = builder.CreateCall(&tail, ArrayRef(arguments).take_front(tail.arg_size()));
  if (call->getType()->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(call);
  InlineFunctionInfo inlined;
  if (InlineResult done = InlineFunction(*call, inlined, false, nullptr, /*InsertLifetime=*/false);
      !done.isSuccess())
    throw std::runtime_error(std::string("a side exit could not be restored: ") + done.getFailureReason());
}

SmallVector<CallInst*> checks_in(auto&& instructions) {
  SmallVector<CallInst*> checks;
  for (Instruction& instruction : instructions)
    if (is_check(instruction))
      checks.push_back(cast<CallInst>(&instruction));
  return checks;
}

} // namespace

bool is_check(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call && call->getCalledOperand()->getName() == check_name;
}

Value* condition_of(const CallInst& check) {
  return check.getArgOperand(0);
}

void gather_checks(Function& function) {
  std::vector<SideExit> exits = find_side_exits(function);
  for (const SideExit& exit : exits)
    gather(exit);
  if (!exits.empty())
    removeUnreachableBlocks(function);
}

void restore_side_exits(Function& function) {
  for (CallInst* check : checks_in(instructions(function))) {
    auto* tail = dyn_cast<Function>(check->getArgOperand(1));
    if (tail)
      restore(*check, *tail);
    check->eraseFromParent();
    if (tail && tail->use_empty())
      tail->eraseFromParent();
  }
}

CallInst* add_check(IRBuilderBase& builder, Value* passes) {
  return call_check(builder, {passes, ConstantPointerNull::get(builder.getPtrTy())});
}

std::vector<Value*> outcomes_at(const CallInst& check) {
  return {check.arg_begin() + fixed_arguments, check.arg_end()};
}

void abandon_at_side_exits(ArrayRef<BasicBlock*> original, Value* outcome) {
  for (BasicBlock* block : original)
    for (CallInst* check : checks_in(*block)) {
      SmallVector<Value*> arguments(check->args());
      arguments.push_back(outcome);
      IRBuilder<> builder(check);
      call_check(builder, arguments)->setAttributes(check->getAttributes());
      check->eraseFromParent();
    }
}

} // namespace perch::compiler
