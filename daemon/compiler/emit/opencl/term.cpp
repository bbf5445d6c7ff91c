#include "daemon/compiler/emit/opencl/term.h"

#include "daemon/compiler/emit/opencl/lower.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ConstantFolding.h>

#include <cmath>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Kind = CType::Kind;

Term signed_literal(std::string text, CType type) {
  const Binding binding = text.starts_with('-') ? Binding::prefix : Binding::atom;
  return {std::move(text), type, binding};
}

/// C lets a compiler round a decimal constant either way, so only those that are exact are written so.
Term real(const APFloat& value, CType type) {
  const bool single = type.bits == 32;
  if (value.isNaN())
    return call("as_" + name_of(type), integer(value.bitcastToAPInt(), {Kind::integer, type.bits}), type);
  if (value.isInfinity())
    return as(type, signed_literal(value.isNegative() ? "-INFINITY" : "INFINITY", {Kind::real, 32}));
  const double number = value.convertToDouble();
  const char* suffix = single ? "f" : "";
  if (const double scaled = number * 256; std::abs(number) < 1e7 && scaled == std::trunc(scaled)) {
    std::string digits = fmt::format("{:.8f}", number);
    digits.resize(std::max(digits.find_last_not_of('0'), digits.find('.') + 1) + 1);
    return signed_literal(digits + suffix, type);
  }
  const std::string about = single ? fmt::to_string(value.convertToFloat()) : fmt::to_string(number);
  return signed_literal(fmt::format("{:a}{} /* {} */", number, suffix, about), type);
}

bool is_word_part(char character) {
  return isAlnum(character) || character == '_';
}

} // namespace

CType type_of(const Type& type) {
  if (const auto* vector = dyn_cast<FixedVectorType>(&type)) {
    CType lane = type_of(*vector->getElementType());
    lane.lanes = vector->getNumElements();
    if (!is_contained({2U, 4U, 8U, 16U}, lane.lanes) || lane.bits < 8 || lane.is_wide() ||
        lane.bits != vector->getScalarSizeInBits())
      cannot_express(type);
    return lane;
  }
  if (type.isFloatTy() || type.isDoubleTy())
    return {Kind::real, type.getScalarSizeInBits()};
  if (type.isPointerTy() && type.getPointerAddressSpace() == 0)
    return {Kind::integer, 64, true};
  if (!type.isIntegerTy())
    cannot_express(type);
  const unsigned bits = type.getIntegerBitWidth();
  if (bits == 1)
    return {};
  if (bits == 8 || bits == 16)
    return {Kind::integer, bits};
  return {Kind::integer, computing_type(Type::getIntNTy(type.getContext(), bits))->getBitWidth(),
          bits == 32 || bits == 64};
}

std::string name_of(CType type) {
  if (type.kind == Kind::truth)
    return "bool";
  if (type.is_wide())
    return "ulong2";
  const std::string lanes = type.lanes > 1 ? std::to_string(type.lanes) : "";
  if (type.kind == Kind::real)
    return (type.bits == 32 ? "float" : "double") + lanes;
  constexpr const char* names[] = {"char", "short", "int", "long"};
  return fmt::format("{}{}{}", type.is_signed ? "" : "u", names[Log2_32(type.bits / 8)], lanes);
}

Term integer(const APInt& value, CType type) {
  const APInt number = value.zextOrTrunc(type.bits);
  const bool is_long = type.bits == 64;
  Term term{.type = type};
  if (type.kind == Kind::truth) {
    term.text = number.isOne() ? "true" : "false";
  } else if (type.is_wide()) {
    const CType half{Kind::integer, 64};
    term = vector_of({integer(number, half), integer(number.lshr(64), half)}, type);
  } else if (type.bits < 32) {
    term = {fmt::format("({}){}", name_of(type), toString(number, 10, type.is_signed)), type,
            Binding::prefix};
  } else if (!type.is_signed) {
    const std::uint64_t plain = number.getZExtValue();
    term.text =
        (plain > 99'999 ? fmt::format("{:#x}", plain) : fmt::to_string(plain)) + (is_long ? "UL" : "U");
  } else if (number.isMinSignedValue()) {
    term.text = is_long ? "LONG_MIN" : "INT_MIN";
  } else {
    term = signed_literal(fmt::format("{}{}", number.getSExtValue(), is_long ? "L" : ""), type);
  }
  term.number = number;
  return term;
}

Term constant(Constant& value, const DataLayout& layout) {
  const CType type = type_of(*value.getType());
  // Any value would do, but a variable that was never set is undefined behaviour to read.
  if (isa<UndefValue>(value))
    return constant(*Constant::getNullValue(value.getType()), layout);
  Constant* plain = ConstantFoldConstant(&value, layout);
  if (value.getType()->isPointerTy())
    plain =
        ConstantFoldCastOperand(Instruction::PtrToInt, plain, layout.getIntPtrType(value.getType()), layout);
  if (!isa_and_nonnull<ConstantData, ConstantVector>(plain))
    cannot_express("uses a constant expression");
  if (type.lanes > 1) {
    SmallVector<Term> lanes;
    for (unsigned lane = 0; lane < type.lanes; ++lane)
      lanes.push_back(constant(*plain->getAggregateElement(lane), layout));
    return vector_of(lanes, type);
  }
  if (isa<UndefValue>(plain))
    return constant(*plain, layout);
  return type.kind == Kind::real ? real(cast<ConstantFP>(plain)->getValue(), type)
                                 : integer(cast<ConstantInt>(plain)->getValue(), type);
}

std::string bound(const Term& term, Binding least) {
  return term.binding >= least ? term.text : "(" + term.text + ")";
}

Term as(CType type, const Term& term) {
  if (term.type == type)
    return term;
  if (term.number && type.kind == Kind::integer && type.bits == term.type.bits)
    return integer(*term.number, type);
  const bool integers = type.kind == Kind::integer && term.type.kind != Kind::real;
  // (ulong)(long)n is (ulong)n.
  const std::string operand = integers && !term.uncast.empty() && type.bits <= term.type.bits
                                  ? term.uncast
                                  : bound(term, Binding::prefix);
  return {.text = "(" + name_of(type) + ")" + operand,
          .type = type,
          .binding = Binding::prefix,
          .uncast = integers ? operand : ""};
}

Term prefix(StringRef symbol, const Term& operand) {
  const Binding least = operand.text.starts_with(symbol) ? Binding::atom : Binding::prefix;
  return {symbol.str() + bound(operand, least), operand.type, Binding::prefix};
}

// Few readers know how shifts and bitwise operators rank, so they get more parentheses than C needs.
Term infix(const Term& a, StringRef symbol, Binding binding, const Term& b, CType result) {
  Binding least = Binding::prefix;
  if (binding == Binding::sum)
    least = Binding::product;
  else if (binding == Binding::comparison)
    least = Binding::sum;
  else if (binding <= Binding::logical_and)
    least = Binding::comparison;
  const bool chains = a.binding == binding && binding != Binding::comparison && binding != Binding::shift;
  const bool associates = b.binding == binding && binding <= Binding::bit_and;
  return {fmt::format("{} {} {}", chains ? a.text : bound(a, least), symbol.str(),
                      associates ? b.text : bound(b, least)),
          result, binding};
}

Term call(const std::string& function, ArrayRef<Term> arguments, CType result) {
  return {function + "(" + join(map_range(arguments, [](const Term& term) { return term.text; }), ", ") + ")",
          result};
}

Term vector_of(ArrayRef<Term> lanes, CType type) {
  return {call("(" + name_of(type) + ")", lanes, type).text, type, Binding::prefix};
}

Term negated(const Term& condition) {
  Term result = condition.opposite.empty() ? prefix("!", condition)
                                           : Term{condition.opposite, {}, condition.opposite_binding};
  result.opposite = condition.text;
  result.opposite_binding = condition.binding;
  return result;
}

Term conditional(const Term& condition, const Term& yes, const Term& no) {
  return {fmt::format("{} ? {} : {}", bound(condition, Binding::logical_or), bound(yes, Binding::comparison),
                      bound(no, Binding::comparison)),
          yes.type, Binding::choice};
}

void each_word(StringRef text, function_ref<void(StringRef)> visit) {
  while (!(text = text.drop_until(is_word_part)).empty()) {
    const StringRef word = text.take_while(is_word_part);
    visit(word);
    text = text.drop_front(word.size());
  }
}

} // namespace perch::compiler::opencl
