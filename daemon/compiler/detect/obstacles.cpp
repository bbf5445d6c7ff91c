#include "daemon/compiler/detect/obstacles.h"

#include "daemon/compiler/read/functions.h"
#include "daemon/compiler/read/limits.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler {
namespace {

const GlobalValue* find_global(const Value* value, function_ref<bool(const GlobalValue&)> wanted) {
  if (const auto* global = dyn_cast<GlobalValue>(value))
    return wanted(*global) ? global : nullptr;
  if (isa<ConstantExpr, ConstantAggregate>(value))
    for (const Value* part : cast<Constant>(value)->operands())
      if (const GlobalValue* found = find_global(part, wanted))
        return found;
  return nullptr;
}

Decline unmovable(const std::string& what) {
  return {"function", "the function " + what, "move the loops into a function of their own"};
}

std::optional<Decline> obstacle_in(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call && call->isInlineAsm())
    return unmovable("holds inline assembly");
  if (call && call->hasFnAttr(Attribute::ReturnsTwice))
    return unmovable("calls setjmp or vfork");
  if (call && (call->isMustTailCall() || call->hasOperandBundlesOtherThan({})) && !isa<AssumeInst>(call))
    return unmovable("makes a call with special stack or runtime rules");
  if (call && !isa<IntrinsicInst>(call) && holds_wide_vector(call->getFunctionType()))
    return unmovable("passes a vector that is wider than 128 bits");
  if (isa<LoadInst, StoreInst>(instruction))
    if (TypeSize size = instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction));
        size.isScalable() || size.isZero())
      return unmovable("loads or stores a type whose size is zero or not fixed");
  for (const Value* operand : instruction.operands()) {
    if (const GlobalValue* global = find_global(operand, [](auto& g) { return g.isThreadLocal(); }))
      return unmovable("uses the thread-local variable " + demangle(global->getName()));
    if (const GlobalValue* alias =
            find_global(operand, [](auto& g) { return isa<GlobalAlias>(g) && g.isInterposable(); }))
      return unmovable("uses the weak alias " + demangle(alias->getName()));
    // Exception tables name their types by symbol, and a JIT's symbols are not in the dynamic linker's reach.
    if (isa<LandingPadInst>(instruction) &&
        find_global(operand, [](auto& type) { return !type.isDeclaration(); }))
      return unmovable("catches a type that the module defines");
  }
  return std::nullopt;
}

} // namespace

std::optional<Decline> obstacle_in(const Function& function) {
  if (function.isVarArg())
    return unmovable("takes a variable number of arguments");
  if (holds_wide_vector(function.getFunctionType()))
    return unmovable("passes a vector that is wider than 128 bits");
  if (function.hasFnAttribute(Attribute::StrictFP))
    return Decline("function", "the function may read or change the floating-point environment",
                   "compile it without FENV_ACCESS and -frounding-math");
  if (function.hasGC() || function.hasPrefixData() || function.hasPrologueData() ||
      function.isPresplitCoroutine() || function.hasFnAttribute(Attribute::Naked) ||
      (function.hasPersonalityFn() &&
       find_global(function.getPersonalityFn(), [](auto& f) { return !f.isDeclaration(); })))
    return unmovable("depends on its host's runtime");
  if (any_of(function, [](const BasicBlock& block) { return block.hasAddressTaken(); }))
    return unmovable("takes the address of a label");
  if (const Result<> within = check_limits(function); !within)
    return Decline("limit", "the function " + within.error(), "move the loops into a function of their own");
  for (const Instruction& instruction : instructions(function))
    if (auto obstacle = obstacle_in(instruction))
      return obstacle;
  return std::nullopt;
}

Decline subscript_obstacle() {
  return {"subscript", "a subscript depends on data, or is not affine in the loop counters",
          "index with sums of counters times sizes, and use signed or 64-bit counters"};
}

} // namespace perch::compiler
