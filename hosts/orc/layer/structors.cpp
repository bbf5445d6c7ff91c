#include "structors.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace perch::orc {
namespace {

/// Declares `function` in `lists`, through an alias if another module could not name it.
llvm::Function* declare(llvm::GlobalValue& function, llvm::Module& lists) {
  llvm::GlobalValue* visible = &function;
  if (function.hasLocalLinkage()) {
    visible = llvm::GlobalAlias::create(llvm::GlobalValue::ExternalLinkage,
                                        lists.getName() + "." + llvm::Twine(lists.size()), &function);
    visible->setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
  return llvm::cast<llvm::Function>(
      lists.getOrInsertFunction(visible->getName(), llvm::Type::getVoidTy(lists.getContext())).getCallee());
}

/// `list` holds rows of {priority, function, data}.
void move_list(llvm::GlobalVariable* list, llvm::Module& lists, decltype(llvm::appendToGlobalCtors)* append) {
  if (list == nullptr || !list->hasInitializer())
    return;
  for (const llvm::Value* operand : list->getInitializer()->operands()) {
    const auto* row = llvm::cast<llvm::Constant>(operand);
    const auto* priority = llvm::dyn_cast<llvm::ConstantInt>(row->getAggregateElement(0U));
    auto* function = llvm::dyn_cast<llvm::GlobalValue>(row->getAggregateElement(1U));
    if (priority != nullptr && function != nullptr)
      append(lists, declare(*function, lists), static_cast<int>(priority->getZExtValue()), nullptr);
  }
  list->eraseFromParent();
}

} // namespace

std::unique_ptr<llvm::Module> take_structors(llvm::Module& module, const std::string& name) {
  llvm::GlobalVariable* constructors = module.getNamedGlobal("llvm.global_ctors");
  llvm::GlobalVariable* destructors = module.getNamedGlobal("llvm.global_dtors");
  if (constructors == nullptr && destructors == nullptr)
    return nullptr;
  auto lists = std::make_unique<llvm::Module>(name, module.getContext());
  lists->setDataLayout(module.getDataLayout());
  lists->setTargetTriple(module.getTargetTriple());
  move_list(constructors, *lists, llvm::appendToGlobalCtors);
  move_list(destructors, *lists, llvm::appendToGlobalDtors);
  return lists;
}

} // namespace perch::orc
