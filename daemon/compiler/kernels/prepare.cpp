#include "daemon/compiler/kernels/prepare.h"

#include "daemon/compiler/choose/rejection.h"
#include "daemon/compiler/emit/device_code.h"
#include "daemon/compiler/emit/ptx.h"
#include "daemon/compiler/kernels/reach.h"
#include "daemon/compiler/normalise/rewrites.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// The driver supplies these, and an extern __shared__ array is the launch's dynamic shared memory.
bool is_supplied(const GlobalValue& value) {
  if (isa<GlobalVariable>(value))
    return value.getAddressSpace() == shared_space;
  return value.getName().starts_with("llvm.") ||
         is_contained({"vprintf", "__assertfail", "malloc", "free"}, value.getName());
}

std::string why_undefined(const GlobalValue& value, const Target& target) {
  const DeviceName name = name_of(value);
  if (!value.getName().starts_with("__nv_"))
    return (isa<Function>(value) ? " calls " : " uses ") + name.source + name.parameters +
           ", which the module does not define; define it there, or join the modules with llvm-link";
  if (!target.tools.libdevice.empty())
    return " calls " + name.source + ", which the libdevice at " + target.tools.libdevice + " lacks";
  return " calls " + name.source +
         ", which needs libdevice, and none was found; install the CUDA toolkit, or name libdevice.10.bc "
         "with --libdevice or PERCH_LIBDEVICE";
}

} // namespace

void prepare_functions(Module& module, const Target& target) {
  for (Function& function : module) {
    // -O0 adds both, and the author neither.
    if (function.hasOptNone())
      for (const Attribute::AttrKind kind : {Attribute::OptimizeNone, Attribute::NoInline})
        function.removeFnAttr(kind);
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    if (target.options.exact_math && !function.isDeclaration()) {
      clear_fast_math(function);
      split_multiply_adds(function);
    }
    lower_math(function);
  }
  if (!target.tools.libdevice.empty())
    if (const Result<> linked = link_libdevice(module, target.tools.libdevice); !linked)
      throw Rejection(linked.error());
}

void check_defined(const Module& module, const Interface& interface, const Target& target) {
  const auto check = [&](const GlobalValue& root, const std::string& noun) {
    for (const GlobalValue* value : reached_from(root))
      if (value->isDeclaration() && !is_supplied(*value))
        throw Rejection(noun + name_of(root).source + why_undefined(*value, target));
  };
  for (const Function* kernel : interface.kernels)
    check(*kernel, "kernel ");
  for (const GlobalVariable* variable : interface.variables)
    check(*variable, "variable ");
  if (const GlobalVariable* constructors = module.getNamedGlobal("llvm.global_ctors");
      constructors && constructors->hasInitializer() && !constructors->getInitializer()->isNullValue())
    throw Rejection("the module has a global constructor, which no GPU runs");
}

} // namespace perch::compiler
