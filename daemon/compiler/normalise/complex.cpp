#include "daemon/compiler/normalise/complex.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace perch::compiler {
namespace {

void call_real_form(Module& module, const std::string& name, const std::string& real_name, bool swapped) {
  Function* function = module.getFunction(name);
  if (!function || !function->isDeclaration())
    return;
  Type* real = function->getReturnType();
  auto* type = FunctionType::get(real, {real, real}, false);
  const bool packed = real->isFloatTy();
  const auto* known = dyn_cast_if_present<Function>(module.getNamedValue(real_name));
  if ((!packed && !real->isDoubleTy()) ||
      function->getFunctionType() !=
          (packed ? FunctionType::get(real, FixedVectorType::get(real, 2), false) : type) ||
      (module.getNamedValue(real_name) &&
       !(known && known->isDeclaration() && known->getFunctionType() == type)))
    return;
  auto own_attributes = [&](const AttributeList& all) {
    return AttributeList::get(module.getContext(), all.getFnAttrs(), {}, {});
  };
  for (User* user : make_early_inc_range(function->users())) {
    auto* call = dyn_cast<CallInst>(user);
    if (!call || call->getCalledFunction() != function || call->isNoBuiltin())
      continue;
    IRBuilder<> builder(call);
    auto part = [&](unsigned i) {
      return packed ? builder.CreateExtractElement(call->getArgOperand(0), i) : call->getArgOperand(i);
    };
    CallInst* replacement = builder.CreateCall(
        module.getOrInsertFunction(real_name, type, own_attributes(function->getAttributes())),
        {part(swapped ? 1 : 0), part(swapped ? 0 : 1)});
    replacement->setAttributes(own_attributes(call->getAttributes()));
    call->replaceAllUsesWith(replacement);
    call->eraseFromParent();
  }
}

} // namespace

std::optional<ComplexOperation> complex_operation(const Function& function) {
  StringRef name = function.getName();
  if (!function.isDeclaration() || !is_contained({"__mulsc3", "__muldc3", "__divsc3", "__divdc3"}, name))
    return std::nullopt;
  bool single = name.ends_with("sc3");
  Type* real = single ? Type::getFloatTy(function.getContext()) : Type::getDoubleTy(function.getContext());
  Type* pair = single ? static_cast<Type*>(FixedVectorType::get(real, 2)) : StructType::get(real, real);
  if (function.getFunctionType() != FunctionType::get(pair, {real, real, real, real}, false))
    return std::nullopt;
  return name.starts_with("__mul") ? ComplexOperation::product : ComplexOperation::quotient;
}

void simplify_complex_calls(Module& module) {
  for (const std::string suffix : {"", "f"}) {
    call_real_form(module, "cabs" + suffix, "hypot" + suffix, false);
    call_real_form(module, "carg" + suffix, "atan2" + suffix, true);
  }
  for (Function& function : module)
    if (complex_operation(function)) {
      function.setDoesNotAccessMemory();
      function.setDoesNotThrow();
      function.setWillReturn();
    }
}

} // namespace perch::compiler
