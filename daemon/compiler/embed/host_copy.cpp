#include "daemon/compiler/embed/host_copy.h"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {

HostCopy::HostCopy(const Module& source) {
  ValueToValueMapTy all;
  copy_ = CloneModule(source, all);
  // A map follows its keys when they are replaced, so the entries for values would go wrong.
  map_.getMDMap() = std::move(all.getMDMap());
  for (GlobalValue& value : copy_->global_values())
    by_name_[value.getName()] = &value;
}

GlobalValue* HostCopy::find(StringRef name) const {
  return cast_or_null<GlobalValue>(by_name_.lookup(name));
}

Function& HostCopy::update(const Function& function) {
  auto& own = cast<Function>(*find(function.getName()));
  undefined_.emplace_back(&function, &own);
  while (!undefined_.empty()) {
    const auto [from, to] = undefined_.back();
    undefined_.pop_back();
    copy_definition(*from, *to);
  }
  return own;
}

Value* HostCopy::materialize(Value* value) {
  const auto* global = dyn_cast<GlobalValue>(value);
  if (!global)
    return nullptr;
  if (GlobalValue* known = find(global->getName()))
    return known;
  if (GlobalValue* known = copy_->getNamedValue(global->getName()); known && global->isDeclaration())
    return known;

  const auto linkage = global->isDeclaration() ? global->getLinkage() : GlobalValue::InternalLinkage;
  GlobalObject* added = nullptr;
  if (const auto* function = dyn_cast<Function>(global)) {
    Function* own = Function::Create(function->getFunctionType(), linkage, global->getName(), *copy_);
    own->setAttributes(function->getAttributes());
    own->setCallingConv(function->getCallingConv());
    added = own;
  } else {
    const auto& variable = cast<GlobalVariable>(*global);
    auto* own = new GlobalVariable(*copy_, variable.getValueType(), variable.isConstant(), linkage, nullptr,
                                   global->getName());
    own->setAlignment(variable.getAlign());
    added = own;
  }
  if (!global->isDeclaration())
    undefined_.emplace_back(cast<GlobalObject>(global), added);
  return added;
}

void HostCopy::copy_definition(const GlobalObject& from, GlobalObject& to) {
  if (const auto* variable = dyn_cast<GlobalVariable>(&from))
    return cast<GlobalVariable>(to).setInitializer(
        MapValue(variable->getInitializer(), map_, RF_None, nullptr, this));
  const auto& source = cast<Function>(from);
  auto& own = cast<Function>(to);
  const GlobalValue::LinkageTypes linkage = own.getLinkage();
  own.deleteBody();
  for (auto [argument, own_argument] : zip_equal(source.args(), own.args()))
    map_[&argument] = &own_argument;
  SmallVector<ReturnInst*> returns;
  CloneFunctionInto(&own, &source, map_, CloneFunctionChangeType::ClonedModule, returns, "", nullptr, nullptr,
                    this);
  own.setLinkage(linkage);
}

} // namespace perch::compiler
