#include "hosts/orc/run/startup.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <dlfcn.h>
#include <map>

namespace perch::run {
namespace {

/// main may take any prefix of (argc, argv, envp).
bool is_main_like(const llvm::Function& function) {
  const llvm::Type* result = function.getReturnType();
  const auto fits = [](const llvm::Argument& argument) {
    return argument.getArgNo() == 0 ? argument.getType()->isIntegerTy() : argument.getType()->isPointerTy();
  };
  return (result->isVoidTy() || result->isIntegerTy()) && function.arg_size() <= 3 &&
         llvm::all_of(function.args(), fits);
}

/// `list_name` holds rows of {priority, function, data}.
Result<std::vector<std::string>> take_list(llvm::Module& module, llvm::StringRef list_name) {
  llvm::GlobalVariable* list = module.getNamedGlobal(list_name);
  if (list == nullptr || !list->hasInitializer())
    return std::vector<std::string>();
  std::multimap<std::uint64_t, std::string> by_priority;
  for (const llvm::Value* operand : list->getInitializer()->operands()) {
    const auto* row = llvm::cast<llvm::Constant>(operand);
    const auto* priority = llvm::dyn_cast<llvm::ConstantInt>(row->getAggregateElement(0U));
    const auto* function = llvm::dyn_cast<llvm::GlobalValue>(row->getAggregateElement(1U));
    if (priority == nullptr || function == nullptr)
      continue;
    if (function->isDeclarationForLinker())
      return failure(("unresolved symbol " + function->getName() + " in " + list_name).str());
    by_priority.emplace(priority->getZExtValue(), function->getName());
  }
  list->eraseFromParent();
  const auto names = llvm::make_second_range(by_priority);
  return std::vector(names.begin(), names.end());
}

/// JIT code emulates thread-local storage, so it cannot link to a library's, such as the variables behind
/// std::call_once. dlsym gives the calling thread's copy.
void look_up_on_each_use(llvm::GlobalVariable& variable) {
  llvm::Module& module = *variable.getParent();
  llvm::IRBuilder<> builder(module.getContext());
  llvm::PointerType* pointer = builder.getPtrTy();
  for (llvm::User* user : llvm::make_early_inc_range(variable.users())) {
    auto* access = llvm::dyn_cast<llvm::CallInst>(user);
    if (access == nullptr || access->getIntrinsicID() != llvm::Intrinsic::threadlocal_address)
      continue;
    builder.SetInsertPoint(access);
    access->replaceAllUsesWith(
        builder.CreateCall(module.getOrInsertFunction("dlsym", pointer, pointer, pointer),
                           {llvm::ConstantPointerNull::get(pointer), // RTLD_DEFAULT
                            builder.CreateGlobalString(variable.getName())}));
    access->eraseFromParent();
  }
}

} // namespace

Result<Startup> take_startup(llvm::Module& module) {
  const llvm::GlobalValue* symbol = module.getNamedValue("main");
  const auto* main =
      symbol != nullptr ? llvm::dyn_cast_or_null<llvm::Function>(symbol->getAliaseeObject()) : nullptr;
  if (main == nullptr || main->isDeclarationForLinker())
    return failure("the module defines no main function");
  if (!is_main_like(*main))
    return failure("main must have the type int(), int(int, char**) or int(int, char**, char**)");
  auto constructors = take_list(module, "llvm.global_ctors");
  if (!constructors)
    return failure(constructors.error());
  auto destructors = take_list(module, "llvm.global_dtors");
  if (!destructors)
    return failure(destructors.error());
  return Startup{.constructors = std::move(*constructors),
                 .destructors = std::move(*destructors),
                 .main_returns_status = !main->getReturnType()->isVoidTy()};
}

void adapt_declarations(llvm::Module& module) {
  // A module built for a static link expects them within 2 GB of its code.
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclarationForLinker()) {
      value.setVisibility(llvm::GlobalValue::DefaultVisibility);
      value.setDSOLocal(false);
    }
  }
  for (llvm::GlobalVariable& variable : module.globals())
    if (variable.isDeclaration() && variable.isThreadLocal() &&
        dlsym(RTLD_DEFAULT, variable.getName().str().c_str()) != nullptr)
      look_up_on_each_use(variable);
}

} // namespace perch::run
