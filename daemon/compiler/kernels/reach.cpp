#include "daemon/compiler/kernels/reach.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace perch::compiler {
namespace {

enum class Effect { none, derives, writes, escapes };

/// What a use does with an address in a variable.
Effect effect_of(const Use& use) {
  const User* user = use.getUser();
  // Constants outlive their users, as the list in llvm.compiler.used does.
  if (const auto* constant = dyn_cast<Constant>(user);
      constant && !isa<GlobalValue>(constant) && !constant->isConstantUsed())
    return Effect::none;
  if (isa<GEPOperator, AddrSpaceCastOperator, BitCastOperator, PHINode, SelectInst>(user))
    return Effect::derives;
  if (isa<LoadInst, ICmpInst>(user))
    return Effect::none;
  if (isa<StoreInst>(user))
    return use.getOperandNo() == StoreInst::getPointerOperandIndex() ? Effect::writes : Effect::escapes;
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(user))
    return use.getOperandNo() == 0 ? Effect::writes : Effect::escapes;
  if (const auto* call = dyn_cast<CallBase>(user); call && call->isArgOperand(&use))
    if (const unsigned index = call->getArgOperandNo(&use); call->doesNotCapture(index))
      return call->onlyReadsMemory(index) ? Effect::none : Effect::writes;
  return Effect::escapes;
}

} // namespace

Reach reached_from(const GlobalValue& root) {
  SetVector<const Constant*> constants;
  constants.insert(&root);
  const auto add_operands = [&](const User& user) {
    for (const Value* operand : user.operands())
      if (isa_and_present<Constant>(operand) && !isa<ConstantData>(operand))
        constants.insert(cast<Constant>(operand));
  };
  Reach reach;
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (std::size_t i = 0; i < constants.size(); ++i) {
    const Constant* constant = constants[i];
    add_operands(*constant);
    if (const auto* value = dyn_cast<GlobalValue>(constant))
      reach.insert(value);
    if (const auto* function = dyn_cast<Function>(constant))
      for (const Instruction& instruction : instructions(*function))
        add_operands(instruction);
  }
  return reach;
}

VariableUse use_of(const GlobalVariable& variable) {
  VariableUse result;
  SetVector<const Value*> addresses;
  addresses.insert(&variable);
  for (std::size_t i = 0; i < addresses.size(); ++i)
    for (const Use& use : addresses[i]->uses()) {
      const Effect effect = effect_of(use);
      if (effect == Effect::derives)
        addresses.insert(use.getUser());
      else if (effect == Effect::writes)
        result.writers.insert(cast<Instruction>(use.getUser())->getFunction());
      result.escapes |= effect == Effect::escapes;
    }
  return result;
}

} // namespace perch::compiler
