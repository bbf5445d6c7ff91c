#include "daemon/compiler/normalise/in_place.h"

#include "daemon/compiler/normalise/steering.h"

#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// In libstdc++ and in libc++.
bool is_transform(const Function& function) {
  return function.getName().starts_with("_ZSt9transformI") ||
         function.getName().starts_with("_ZNSt3__19transform");
}

/// The argument that the access's address starts at, if the loop moves it on from there.
Argument* iterator_of(Instruction& access) {
  const Value* address = getLoadStorePointerOperand(&access);
  if (!address || !isa<PHINode>(address->stripInBoundsConstantOffsets()))
    return nullptr;
  const auto* start = dyn_cast<Argument>(getUnderlyingObjectAggressive(address));
  return start ? access.getFunction()->getArg(start->getArgNo()) : nullptr;
}

/// Makes `function` start with `if (input == result) return copy(…)`, and inlines that.
void add_version(Function& function, Function& copy, Argument& input, Argument& result) {
  BasicBlock* entry = &function.getEntryBlock();
  BasicBlock* apart = entry->splitBasicBlock(entry->getFirstNonPHIOrDbgOrAlloca());
  BasicBlock* same = BasicBlock::Create(function.getContext(), "in_place", &function, apart);
  entry->getTerminator()->eraseFromParent();
  IRBuilder<> builder(entry);
  builder.CreateCondBr(builder.CreateICmpEQ(&input, &result), same, apart);

  builder.SetInsertPoint(same);
  SmallVector<Value*> arguments(make_pointer_range(function.args()));
  arguments[result.getArgNo()] = &input;
  CallInst* call = builder.CreateCall(&copy, arguments);
  call->setCallingConv(copy.getCallingConv());
  call->setAttributes(copy.getAttributes().removeFnAttributes(function.getContext()));
  if (DISubprogram* scope = function.getSubprogram())
    call->setDebugLoc(DILocation::get(function.getContext(), scope->getLine(), 0, scope));
  builder.CreateRet(call);
  InlineFunctionInfo inlined;
  InlineFunction(*call, inlined);
}

} // namespace

void version_in_place(Function& function) {
  if (!is_transform(function) || !function.getReturnType()->isPointerTy())
    return;
  SmallSetVector<Argument*, 2> inputs;
  SmallSetVector<Argument*, 2> results;
  for (Instruction* access : instructions_in_loops(function))
    if (Argument* iterator = iterator_of(*access))
      (isa<StoreInst>(access) ? results : inputs).insert(iterator);
  if (results.size() != 1 || inputs.contains(results.front()))
    return;
  ValueToValueMapTy values;
  Function* copy = CloneFunction(&function, values);
  if (isInlineViable(*copy).isSuccess())
    for (Argument* input : inputs)
      add_version(function, *copy, *input, *results.front());
  if (copy->use_empty())
    copy->eraseFromParent();
}

} // namespace perch::compiler
