#include "daemon/compiler/nest/math.h"

#include <llvm/IR/Intrinsics.h>

using namespace llvm;

namespace perch::compiler {
namespace {

struct MathFunction {
  StringRef name;       // For doubles, in C.
  StringRef parameters; // f is the result's type, and i is int.
  bool exact = false;
  Intrinsic::ID native = Intrinsic::not_intrinsic; // Set if the back end needs no libdevice for it.
};

// fmin and fmax are inexact only in which zero they return.
constexpr MathFunction math_functions[] = {
    {"ceil", "f", true, Intrinsic::ceil},
    {"copysign", "ff", true, Intrinsic::copysign},
    {"fabs", "f", true, Intrinsic::fabs},
    {"floor", "f", true, Intrinsic::floor},
    {"fma", "fff", true, Intrinsic::fma},
    {"fmax", "ff", false, Intrinsic::maxnum},
    {"fmin", "ff", false, Intrinsic::minnum},
    {"nearbyint", "f", true, Intrinsic::nearbyint},
    {"rint", "f", true, Intrinsic::rint},
    {"round", "f", true, Intrinsic::round},
    {"roundeven", "f", true, Intrinsic::roundeven},
    {"sqrt", "f", true, Intrinsic::sqrt},
    {"trunc", "f", true, Intrinsic::trunc},
    // clang-format off
    {"fdim", "ff", true}, {"fmod", "ff", true}, {"logb", "f", true}, {"nextafter", "ff", true},
    {"remainder", "ff", true},
    {"acos", "f"}, {"acosh", "f"}, {"asin", "f"}, {"asinh", "f"}, {"atan", "f"}, {"atan2", "ff"},
    {"atanh", "f"}, {"cbrt", "f"}, {"cos", "f"}, {"cosh", "f"}, {"erf", "f"}, {"erfc", "f"}, {"exp", "f"},
    {"exp10", "f"}, {"exp2", "f"}, {"expm1", "f"}, {"hypot", "ff"}, {"ldexp", "fi"}, {"log", "f"},
    {"log10", "f"}, {"log1p", "f"}, {"log2", "f"}, {"pow", "ff"}, {"powi", "fi"}, {"scalbn", "fi"},
    {"sin", "f"}, {"sinh", "f"}, {"tan", "f"}, {"tanh", "f"}, {"tgamma", "f"},
    // clang-format on
};

bool is_plain_intrinsic(Intrinsic::ID id) {
  using enum Intrinsic::IndependentIntrinsics;
  return is_contained({abs,
                       bitreverse,
                       bswap,
                       ctlz,
                       ctpop,
                       cttz,
                       fptosi_sat,
                       fptoui_sat,
                       fshl,
                       fshr,
                       is_fpclass,
                       maximum,
                       minimum,
                       sadd_sat,
                       sadd_with_overflow,
                       scmp,
                       smax,
                       smin,
                       smul_with_overflow,
                       ssub_sat,
                       ssub_with_overflow,
                       uadd_sat,
                       uadd_with_overflow,
                       ucmp,
                       umax,
                       umin,
                       umul_with_overflow,
                       usub_sat,
                       usub_with_overflow},
                      id);
}

bool has_signature(const CallBase& call, StringRef parameters) {
  if (call.arg_size() != parameters.size())
    return false;
  return all_of(zip_equal(call.args(), parameters), [&](auto pair) {
    Type* type = std::get<0>(pair)->getType();
    return std::get<1>(pair) == 'f' ? type == call.getType() : type->isIntegerTy(32);
  });
}

} // namespace

std::optional<DeviceCall> device_call(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration())
    return std::nullopt;
  Intrinsic::ID id = callee->getIntrinsicID();
  if (id == Intrinsic::fmuladd)
    return DeviceCall{.exact = false};
  if (id != Intrinsic::not_intrinsic && is_plain_intrinsic(id))
    return DeviceCall{};

  Type* real = call.arg_empty() ? call.getType() : call.getArgOperand(0)->getType();
  bool single = real->isFloatTy();
  if (!single && !real->isDoubleTy())
    return std::nullopt;
  StringRef name = callee->getName();
  if (id != Intrinsic::not_intrinsic)
    name = Intrinsic::getBaseName(id).split('.').second;
  else if (single && !name.consume_back("f"))
    return std::nullopt;

  // libdevice has these for long long only, which is the same type here.
  if (is_contained({"lrint", "lround", "llrint", "llround"}, name) && call.arg_size() == 1 &&
      call.getType()->isIntegerTy(64))
    return DeviceCall{.libdevice = ("__nv_ll" + name.ltrim('l') + (single ? "f" : "")).str()};
  for (const MathFunction& function : math_functions) {
    bool same = function.name == name || (id != Intrinsic::not_intrinsic && function.native == id);
    if (!same || !has_signature(call, function.parameters))
      continue;
    if (function.native != Intrinsic::not_intrinsic)
      return DeviceCall{.intrinsic = function.native, .exact = function.exact};
    return DeviceCall{.libdevice = ("__nv_" + function.name + (single ? "f" : "")).str(),
                      .exact = function.exact};
  }
  return std::nullopt;
}

} // namespace perch::compiler
