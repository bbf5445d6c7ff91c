#include "daemon/compiler/cpu/vector_math.h"

#include <fmt/format.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/VFABIDemangler.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <dlfcn.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr const char* prefix = "_ZGV";

/// The library stays loaded, which is also how the link step comes to name it.
bool library_has(const std::string& symbol) {
  static void* library = ::dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library && ::dlsym(library, symbol.c_str());
}

/// The C function that the call amounts to, if it takes and gives one floating-point type.
std::optional<std::string> function_name(const CallInst& call) {
  Type* type = call.getType();
  if ((!type->isFloatTy() && !type->isDoubleTy()) || call.arg_empty() ||
      any_of(call.args(), [&](const Value* argument) { return argument->getType() != type; }))
    return std::nullopt;
  const Function& callee = *call.getCalledFunction();
  if (callee.isIntrinsic())
    return Intrinsic::getBaseName(callee.getIntrinsicID()).split('.').second.str() +
           (type->isFloatTy() ? "f" : "");
  return call.isNoBuiltin() ? std::nullopt : std::optional(callee.getName().str());
}

} // namespace

void name_vector_forms(Function& function, const Machine& machine) {
  // The letters that the x86 vector ABI has for SSE2, AVX2 and AVX-512.
  constexpr std::pair<char, unsigned> widths[] = {{'b', 16}, {'d', 32}, {'e', 64}};
  Module& module = *function.getParent();
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallInst>(&instruction);
    std::optional<std::string> name = call ? function_name(*call) : std::nullopt;
    if (!name)
      continue;
    SmallVector<std::string> forms;
    for (auto [letter, bytes] : widths) {
      unsigned lanes = 8 * bytes / call->getType()->getScalarSizeInBits();
      std::string shape = fmt::format("N{}{}", lanes, std::string(call->arg_size(), 'v'));
      std::string symbol = fmt::format("{}{}{}_{}", prefix, letter, shape, *name);
      if (bytes > machine.vector_bytes || !library_has(symbol))
        continue;
      Type* vector = FixedVectorType::get(call->getType(), lanes);
      auto* type = FunctionType::get(vector, SmallVector<Type*>(call->arg_size(), vector), false);
      auto* form = cast<Function>(module.getOrInsertFunction(symbol, type).getCallee());
      form->setDoesNotAccessMemory();
      form->setDoesNotThrow();
      // Linking would drop it otherwise.
      appendToCompilerUsed(module, form);
      forms.push_back(fmt::format("{}_LLVM_{}_{}({})", prefix, shape,
                                  call->getCalledFunction()->getName().str(), symbol));
    }
    VFABI::setVectorVariantNames(call, forms);
  }
}

bool has_vector_form(const CallBase& call) {
  return call.hasFnAttr(VFABI::MappingsAttrName);
}

void with_vector_forms(Module& module, function_ref<void()> optimise) {
  SmallVector<GlobalValue*> forms;
  for (Function& function : module)
    if (function.isDeclaration() && is_vector_form(function.getName()))
      forms.push_back(&function);
  appendToCompilerUsed(module, forms);
  optimise();
  removeFromUsedLists(module, [](Constant*) { return true; });
}

bool is_vector_form(StringRef name) {
  return name.starts_with(prefix) && library_has(name.str());
}

} // namespace perch::compiler::cpu
