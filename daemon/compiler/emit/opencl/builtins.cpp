#include "daemon/compiler/emit/opencl/builtins.h"

#include "daemon/compiler/emit/opencl/lower.h"

#include <fmt/format.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

struct Place {
  StringRef intrinsic;
  const char* function;
  const char* variable;
};
constexpr Place places[] = {{"tid", "get_local_id", "item"},
                            {"ntid", "get_local_size", "items"},
                            {"ctaid", "get_group_id", "group"},
                            {"nctaid", "get_num_groups", "groups"}};

/// And the dimension.
std::pair<const Place*, unsigned> place_of(const Instruction& instruction) {
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  StringRef name = intrinsic ? intrinsic->getCalledFunction()->getName() : "";
  if (name.consume_front("llvm.nvvm.read.ptx.sreg."))
    for (const Place& place : places)
      if (name.drop_back(2) == place.intrinsic)
        return {&place, name.back() - 'x'};
  return {};
}

/// lower_math has left only intrinsics and libdevice's names, which are C's behind a prefix.
std::string math_builtin(const CallInst& math) {
  StringRef name = math.getCalledOperand()->getName();
  if (name.consume_front("__nv_")) {
    name = name.drop_back(math.getType()->isFloatTy() ? 1 : 0);
    return StringSwitch<StringRef>(name).Case("powi", "pown").Case("scalbn", "ldexp").Default(name).str();
  }
  if (!isa<IntrinsicInst>(math))
    cannot_express("calls a function");
  name = Intrinsic::getBaseName(math.getIntrinsicID()).split('.').second;
  if (is_contained({"ceil", "copysign", "fabs", "floor", "fma", "rint", "round", "sqrt", "trunc"}, name))
    return name.str();
  const char* builtin = StringSwitch<const char*>(name)
                            .Case("fmuladd", "fma")
                            .Case("maxnum", "fmax")
                            .Case("minnum", "fmin")
                            .Case("nearbyint", "rint")
                            .Case("roundeven", "rint")
                            .Default(nullptr);
  if (!builtin)
    cannot_express("calls " + name);
  return builtin;
}

} // namespace

// A cast of a value that is out of range would let the compiler assume that it never happens.
Term to_integer(const Term& real, CType type) {
  if (type.is_wide())
    cannot_express("converts a floating-point value to an integer of over 64 bits");
  return call("convert_" + name_of(type) + "_sat", real, type);
}

// Builtins are overloaded, so each argument must have just the right type.
Term builtin(const CallInst& instruction, ArrayRef<Term> operands) {
  const CType type = type_of(*instruction.getType());
  if (const auto [place, dimension] = place_of(instruction); place)
    return {fmt::format("(int){}({})", place->function, dimension), type, Binding::prefix};
  if (const auto* pick = dyn_cast<MinMaxIntrinsic>(&instruction)) {
    const CType own = type.with_sign(pick->isSigned());
    return call(ICmpInst::isLT(pick->getPredicate()) ? "min" : "max",
                {as(own, operands[0]), as(own, operands[1])}, own);
  }
  const Intrinsic::ID id = instruction.getIntrinsicID();
  if (id == Intrinsic::ctlz || id == Intrinsic::ctpop)
    return call(id == Intrinsic::ctlz ? "clz" : "popcount", operands[0], operands[0].type);
  if (id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat)
    return to_integer(operands[0], type.with_sign(id == Intrinsic::fptosi_sat));

  SmallVector<Term> arguments;
  for (auto [operand, argument] : zip_equal(operands, instruction.args()))
    arguments.push_back(as(type_of(*argument->getType()), operand));
  return instruction.getCalledOperand()->getName().starts_with(pack_name)
             ? vector_of(arguments, type)
             : call(math_builtin(instruction), arguments, type);
}

bool is_barrier(const Instruction& instruction) {
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return intrinsic && intrinsic->getCalledFunction()->getName().starts_with("llvm.nvvm.barrier");
}

std::string place_name(const Instruction& instruction) {
  const auto [place, dimension] = place_of(instruction);
  return place ? fmt::format("{}_{}", place->variable, "xyz"[dimension]) : "";
}

} // namespace perch::compiler::opencl
