#include "daemon/compiler/normalise/complex.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace perch::compiler {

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

void declare_complex_pure(Module& module) {
  for (Function& function : module)
    if (complex_operation(function)) {
      function.setDoesNotAccessMemory();
      function.setDoesNotThrow();
      function.setWillReturn();
    }
}

} // namespace perch::compiler
