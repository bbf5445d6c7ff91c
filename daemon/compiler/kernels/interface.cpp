#include "daemon/compiler/kernels/interface.h"

#include "daemon/compiler/choose/rejection.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace perch::compiler {
namespace {

std::string taken(char* text) {
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return text ? text : "";
}

std::vector<Function*> choose_kernels(Module& module, const std::vector<std::string>& entry_points) {
  std::vector<Function*> kernels;
  std::vector<DeviceName> names;
  for (Function& function : module)
    if (function.getCallingConv() == CallingConv::PTX_Kernel && !function.isDeclarationForLinker()) {
      kernels.push_back(&function);
      names.push_back(name_of(function));
    }
  if (kernels.empty())
    throw Rejection("the module is device IR, but has no __global__ function; a template needs an explicit "
                    "instantiation");
  SetVector<Function*, std::vector<Function*>> chosen;
  for (const std::string& name : entry_points) {
    const Result<std::size_t> index = find_name(names, name, "kernel");
    if (!index)
      throw Rejection(index.error());
    chosen.insert(kernels[*index]);
  }
  return entry_points.empty() ? kernels : chosen.takeVector();
}

/// clang takes the value of a constant for granted, unless it marks it as the host's to set. The internal
/// variables with reserved names are libdevice's tables.
bool host_may_name(const GlobalVariable& variable) {
  const unsigned space = variable.getAddressSpace();
  if (!is_contained<unsigned>({generic_space, global_space, constant_space}, space) ||
      variable.isDeclarationForLinker() || !variable.hasName() || variable.getName().starts_with("llvm."))
    return false;
  const bool reserved = variable.hasLocalLinkage() && variable.getName().starts_with("__");
  return variable.isExternallyInitialized() || (!variable.isConstant() && !reserved);
}

/// The back end does this for internal names alone.
void spell_for_ptx(GlobalValue& value) {
  std::string name = value.getName().str();
  std::ranges::replace_if(name, [](char c) { return !isAlnum(c) && c != '_' && c != '$'; }, '$');
  if (name.empty() || isDigit(name.front()) || name == "_" || name == "$")
    name.insert(0, "_$");
  while (name != value.getName() && value.getParent()->getNamedValue(name))
    name += '$';
  value.setName(name);
}

} // namespace

DeviceName name_of(const GlobalValue& value) {
  DeviceName name{.symbol = value.getName().str(), .source = value.getName().str()};
  ItaniumPartialDemangler demangler;
  if (!name.symbol.starts_with("_Z") || demangler.partialDemangle(name.symbol.c_str()))
    return name;
  if (demangler.isFunction()) {
    name.source = taken(demangler.getFunctionName(nullptr, nullptr));
    name.parameters = taken(demangler.getFunctionParameters(nullptr, nullptr));
  } else {
    name.source = taken(demangler.finishDemangle(nullptr, nullptr));
  }
  constexpr std::string_view unspoken = "(anonymous namespace)::";
  for (std::string* text : {&name.source, &name.parameters})
    for (std::size_t at = 0; (at = text->find(unspoken)) != std::string::npos;)
      text->erase(at, unspoken.size());
  return name;
}

Interface find_interface(Module& module, const std::vector<std::string>& entry_points) {
  Interface interface{choose_kernels(module, entry_points)};
  for (GlobalVariable& variable : module.globals())
    if (host_may_name(variable))
      interface.variables.push_back(&variable);
  return interface;
}

void expose_only(const Interface& interface, Module& module) {
  removeFromUsedLists(module, [](Constant*) { return true; });
  for (GlobalObject& object : module.global_objects())
    object.setComdat(nullptr);
  for (GlobalValue& value : module.global_values())
    if (!value.isDeclaration() && !value.hasAppendingLinkage())
      value.setLinkage(GlobalValue::InternalLinkage);
  for (Function* kernel : interface.kernels)
    kernel->setLinkage(GlobalValue::ExternalLinkage);
  for (GlobalVariable* variable : interface.variables) {
    variable->setLinkage(GlobalValue::ExternalLinkage);
    variable->setExternallyInitialized(true);
    variable->setUnnamedAddr(GlobalValue::UnnamedAddr::None);
  }
}

DeviceModule name_interface(const Interface& interface) {
  const auto named = [](GlobalValue& value) {
    DeviceName name = name_of(value);
    spell_for_ptx(value);
    name.symbol = value.getName();
    return name;
  };
  DeviceModule module;
  for (Function* function : interface.kernels) {
    DeviceKernel& kernel = module.kernels.emplace_back(DeviceKernel{named(*function)});
    if (const DISubprogram* place = function->getSubprogram())
      kernel.location = {place->getFilename().str(), place->getLine()};
  }
  for (GlobalVariable* variable : interface.variables)
    module.variables.push_back({named(*variable)});
  return module;
}

} // namespace perch::compiler
