#include "daemon/compiler/package/imports.h"

#include "daemon/compiler/cpu/vector_math.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace perch::compiler {
namespace {

bool has_fixed_bytes(const GlobalVariable& variable) {
  return variable.isConstant() && variable.hasDefinitiveInitializer() &&
         !variable.getInitializer()->needsRelocation();
}

void make_external(GlobalObject& object, GlobalValue::LinkageTypes linkage) {
  object.setLinkage(linkage);
  object.setVisibility(GlobalValue::DefaultVisibility);
  object.setDSOLocal(object.hasLocalLinkage());
  object.setComdat(nullptr);
  object.setSection("");
}

/// An alias or ifunc cannot be a declaration, so another value takes its place.
GlobalObject& replace_with_declaration(GlobalValue& value) {
  Module& module = *value.getParent();
  GlobalObject* declaration = nullptr;
  if (auto* type = dyn_cast<FunctionType>(value.getValueType()))
    declaration = Function::Create(type, GlobalValue::ExternalLinkage, "", module);
  else
    declaration =
        new GlobalVariable(module, value.getValueType(), false, GlobalValue::ExternalLinkage, nullptr);
  declaration->takeName(&value);
  value.replaceAllUsesWith(declaration);
  value.eraseFromParent();
  return *declaration;
}

/// Exception tables name these by symbol, so the dynamic linker resolves them.
bool needs_symbol(const Use& use) {
  const auto* intrinsic = dyn_cast<IntrinsicInst>(use.getUser());
  return !isa<Instruction>(use.getUser()) || isa<LandingPadInst>(use.getUser()) ||
         (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::eh_typeid_for);
}

/// An indirect call has only its own attributes to say how its arguments are passed.
void copy_abi_attributes(const Function& callee, CallBase& call) {
  for (Attribute::AttrKind kind : {Attribute::SExt, Attribute::ZExt, Attribute::ByVal, Attribute::StructRet,
                                   Attribute::InReg, Attribute::Nest})
    for (unsigned i = 0; i < std::min<std::size_t>(callee.arg_size(), call.arg_size()); ++i)
      if (callee.hasParamAttribute(i, kind) && !call.getAttributes().hasParamAttr(i, kind))
        call.addParamAttr(i, callee.getParamAttribute(i, kind));
}

Constant* slot_of(GlobalValue& declaration) {
  GlobalVariable* slot = declaration.getParent()->getOrInsertGlobal(
      (Twine(slot_prefix) + declaration.getName()).str(), PointerType::getUnqual(declaration.getContext()));
  slot->setVisibility(GlobalValue::HiddenVisibility);
  return slot;
}

void load_from_slot(GlobalValue& declaration) {
  convertUsersOfConstantsToInstructions({&declaration});
  DenseMap<Function*, Value*> addresses;
  for (Use& use : make_early_inc_range(declaration.uses())) {
    if (needs_symbol(use))
      continue;
    auto* user = cast<Instruction>(use.getUser());
    if (auto* call = dyn_cast<CallBase>(user); call && call->isCallee(&use) && isa<Function>(declaration))
      copy_abi_attributes(cast<Function>(declaration), *call);
    Value*& address = addresses[user->getFunction()];
    if (!address) {
      BasicBlock& entry = user->getFunction()->getEntryBlock();
      IRBuilder<> builder(&entry, entry.begin());
      address = builder.CreateLoad(builder.getPtrTy(), slot_of(declaration));
    }
    use.set(address);
  }
}

} // namespace

HostDefinitions leave_to_host(Module& module, const SmallPtrSetImpl<const GlobalValue*>& kept) {
  // An alias shares its target's memory, which two declarations would seem not to.
  for (GlobalAlias& alias : module.aliases())
    if (!alias.isInterposable())
      alias.replaceAllUsesWith(alias.getAliasee());

  HostDefinitions definitions;
  for (GlobalValue* value : to_vector(make_pointer_range(module.global_values()))) {
    auto* variable = dyn_cast<GlobalVariable>(value);
    if (kept.contains(value) || value->isDeclaration())
      continue;
    if (variable && variable->getName().starts_with("llvm.")) {
      variable->eraseFromParent();
      continue;
    }
    if (variable && has_fixed_bytes(*variable) && variable->hasGlobalUnnamedAddr()) {
      make_external(*variable, GlobalValue::PrivateLinkage);
      continue;
    }

    bool defined = !value->hasAvailableExternallyLinkage();
    GlobalObject& object =
        isa<GlobalAlias, GlobalIFunc>(value) ? replace_with_declaration(*value) : *cast<GlobalObject>(value);
    bool foldable = variable && has_fixed_bytes(*variable);
    if (auto* function = dyn_cast<Function>(&object))
      function->deleteBody();
    else if (variable && !foldable)
      variable->setInitializer(nullptr);
    make_external(object, foldable ? GlobalValue::AvailableExternallyLinkage : GlobalValue::ExternalLinkage);
    if (defined) {
      // Under its own name, a function such as `log` would be taken for the C library's.
      std::string name = object.getName().str();
      object.setName("perch.host." + name);
      definitions[object.getName().str()] = name;
    }
  }
  return definitions;
}

void import_declarations(Module& unit) {
  for (GlobalValue* value : to_vector(make_pointer_range(unit.global_values()))) {
    if (!value->isDeclarationForLinker() || value->hasHiddenVisibility() ||
        value->getName().starts_with("llvm.") || cpu::is_vector_form(value->getName()))
      continue;
    load_from_slot(*value);
    value->removeDeadConstantUsers();
    if (value->use_empty())
      value->eraseFromParent();
  }
}

} // namespace perch::compiler
