#include "daemon/compiler/nest/helpers.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr const char* probe_name = "perch.probe";
constexpr unsigned urgent_argument = 4;

Value* callee_in(Module& module, const Function& callee) {
  if (callee.isDeclaration())
    return module.getOrInsertFunction(callee.getName(), callee.getFunctionType(), callee.getAttributes())
        .getCallee();
  ValueToValueMapTy copies;
  Function* helper = copy_into(module, callee, "helper", {}, copies);
  helper->setLinkage(GlobalValue::InternalLinkage);
  return helper;
}

} // namespace

Function* helper_of(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() ? callee : nullptr;
}

Function* copy_into(Module& module, const Function& original, const Twine& name, ArrayRef<Type*> more,
                    ValueToValueMapTy& copies) {
  SmallVector<Type*> parameters(original.getFunctionType()->params());
  append_range(parameters, more);
  Function* copy = Function::Create(FunctionType::get(original.getReturnType(), parameters, false),
                                    GlobalValue::ExternalLinkage, name, module);
  copy->setDoesNotThrow();
  for (auto [from, to] : zip_first(original.args(), copy->args()))
    copies[&from] = &to;
  SmallVector<BasicBlock*> blocks;
  for (const BasicBlock& block : original) {
    copies[&block] = blocks.emplace_back(CloneBasicBlock(&block, copies, "", copy));
    blocks.back()->setName("");
  }
  for (Instruction& instruction : instructions(*copy)) {
    instruction.setName("");
    if (auto* call = dyn_cast<CallBase>(&instruction))
      call->setCalledOperand(callee_in(module, *call->getCalledFunction()));
  }
  remapInstructionsInBlocks(blocks, copies);
  return copy;
}

Bytes all_memory(IRBuilderBase& builder) {
  return {builder.getInt64(0), builder.getInt64(std::uint64_t{1} << 62)};
}

void add_probe(IRBuilderBase& builder, Bytes read, Bytes ever) {
  Type* word = builder.getInt64Ty();
  FunctionCallee probe = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      probe_name, builder.getVoidTy(), word, word, word, word, builder.getInt1Ty());
  builder.CreateCall(probe, {read.first, read.count, ever.first, ever.count, builder.getTrue()});
}

std::vector<Probe> probes_in(Function& function) {
  std::vector<Probe> probes;
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction);
        call && call->getCalledOperand()->getName() == probe_name)
      probes.push_back({call,
                        {call->getArgOperand(0), call->getArgOperand(1)},
                        {call->getArgOperand(2), call->getArgOperand(3)},
                        cast<Constant>(call->getArgOperand(urgent_argument))->isOneValue()});
  return probes;
}

void relax(const Probe& probe) {
  probe.call->setArgOperand(urgent_argument, ConstantInt::getFalse(probe.call->getContext()));
}

} // namespace perch::compiler
