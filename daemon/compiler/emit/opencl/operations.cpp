#include "daemon/compiler/emit/opencl/operations.h"

#include "daemon/compiler/emit/opencl/builtins.h"
#include "daemon/compiler/emit/opencl/lower.h"

#include <fmt/format.h>
#include <llvm/ADT/StringSwitch.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Kind = CType::Kind;

struct Operator {
  const char* symbol;
  Binding binding;
};

Operator operator_for(unsigned opcode) {
  switch (opcode) {
  case Instruction::Add:
  case Instruction::FAdd:
    return {"+", Binding::sum};
  case Instruction::Sub:
  case Instruction::FSub:
    return {"-", Binding::sum};
  case Instruction::Mul:
  case Instruction::FMul:
    return {"*", Binding::product};
  case Instruction::SDiv:
  case Instruction::UDiv:
  case Instruction::FDiv:
    return {"/", Binding::product};
  case Instruction::SRem:
  case Instruction::URem:
    return {"%", Binding::product};
  case Instruction::Shl:
    return {"<<", Binding::shift};
  case Instruction::LShr:
  case Instruction::AShr:
    return {">>", Binding::shift};
  case Instruction::And:
    return {"&", Binding::bit_and};
  case Instruction::Or:
    return {"|", Binding::bit_or};
  case Instruction::Xor:
    return {"^", Binding::bit_xor};
  default:
    cannot_express(Twine("uses the instruction ") + Instruction::getOpcodeName(opcode));
  }
}

/// A constant without its suffix, where the other operand makes C convert it to the same value.
Term plain(const Term& term) {
  if (!term.number || term.type.bits < 32 || term.type.is_wide() || !term.number->isSignedIntN(31) ||
      (!term.type.is_signed && term.number->isNegative()))
    return term;
  return integer(*term.number, {Kind::integer, 32, true});
}

/// Done in `type`. One unsigned operand is enough to make an operation unsigned.
Term in_type(CType type, Term a, Operator how, Term b, CType result) {
  const bool b_leads = how.binding != Binding::shift && !b.number && (a.number || b.type == type);
  Term& leader = b_leads ? b : a;
  Term& other = b_leads ? a : b;
  leader = as(type, leader);
  if (other.number || (type.is_signed && how.binding != Binding::shift))
    other = plain(as(type, other));
  return infix(a, how.symbol, how.binding, b, result);
}

Term logic(unsigned opcode, const Term& a, const Term& b) {
  if (opcode == Instruction::Xor)
    return b.number && b.number->isOne() ? negated(a) : infix(a, "!=", Binding::comparison, b, {});
  return opcode == Instruction::And ? infix(a, "&&", Binding::logical_and, b, {})
                                    : infix(a, "||", Binding::logical_or, b, {});
}

// Unsigned arithmetic wraps, and OpenCL takes a shift's count modulo the width.
Term arithmetic(const BinaryOperator& operation, const Term& a, const Term& b) {
  const unsigned opcode = operation.getOpcode();
  CType type = type_of(*operation.getType());
  if (type.kind == Kind::truth)
    return logic(opcode, a, b);
  const Operator how = operator_for(opcode);
  if (type.kind == Kind::real || (type.is_wide() && operation.isBitwiseLogicOp()))
    return infix(a, how.symbol, how.binding, b, type);
  if (type.is_wide())
    return call(std::string(operation.getOpcodeName()) + "128", {a, b}, type);

  if (operation.isBitwiseLogicOp())
    type = a.number ? b.type : a.type;
  else if (opcode == Instruction::Add || opcode == Instruction::Sub || opcode == Instruction::Mul)
    type.is_signed = operation.hasNoSignedWrap();
  else
    type.is_signed =
        opcode == Instruction::SDiv || opcode == Instruction::SRem || opcode == Instruction::AShr;
  if (opcode == Instruction::Sub && a.number && a.number->isZero())
    return prefix("-", as(type, b));
  if (opcode == Instruction::Add && b.number && b.number->isNegative() && !b.number->isMinSignedValue())
    return in_type(type, a, operator_for(Instruction::Sub), integer(-*b.number, type), type);
  return in_type(type, a, how, b, type);
}

/// From the last two letters of the predicate's name.
Operator relation(CmpInst::Predicate predicate) {
  return {StringSwitch<const char*>(CmpInst::getPredicateName(predicate).take_back(2))
              .Case("eq", "==")
              .Case("ne", "!=")
              .Case("lt", "<")
              .Case("le", "<=")
              .Case("gt", ">")
              .Default(">="),
          Binding::comparison};
}

Term compare_wide(CmpInst::Predicate predicate, const Term& a, const Term& b) {
  if (predicate == CmpInst::ICMP_EQ)
    return call("equal128", {a, b}, {});
  if (ICmpInst::isGT(predicate))
    return compare_wide(CmpInst::getSwappedPredicate(predicate), b, a);
  if (ICmpInst::isLT(predicate))
    return call(CmpInst::isSigned(predicate) ? "slt128" : "ult128", {a, b}, {});
  return negated(compare_wide(CmpInst::getInversePredicate(predicate), a, b));
}

Term compare_integers(CmpInst::Predicate predicate, const Term& a, const Term& b) {
  if (a.type.is_wide())
    return compare_wide(predicate, a, b);
  const CType type = CmpInst::isEquality(predicate) ? a.type : a.type.with_sign(CmpInst::isSigned(predicate));
  Term term = in_type(type, a, relation(predicate), b, {});
  term.opposite = in_type(type, a, relation(CmpInst::getInversePredicate(predicate)), b, {}).text;
  term.opposite_binding = Binding::comparison;
  return term;
}

// Of C's comparisons only != holds for a NaN.
Term compare_reals(CmpInst::Predicate predicate, const Term& a, const Term& b) {
  switch (predicate) {
  case CmpInst::FCMP_FALSE:
  case CmpInst::FCMP_TRUE:
    return integer(APInt(1, predicate == CmpInst::FCMP_TRUE), {});
  case CmpInst::FCMP_ONE:
    return call("islessgreater", {a, b}, {});
  case CmpInst::FCMP_ORD:
    return call("isordered", {a, b}, {});
  case CmpInst::FCMP_UNO:
    return call("isunordered", {a, b}, {});
  default:
    if (CmpInst::isUnordered(predicate) && predicate != CmpInst::FCMP_UNE)
      return negated(compare_reals(CmpInst::getInversePredicate(predicate), a, b));
    return infix(a, relation(predicate).symbol, Binding::comparison, b, {});
  }
}

Term resized(Term value, const Type& to, bool is_signed) {
  const CType type = type_of(to);
  const CType word{Kind::integer, 64};
  if (value.type.kind == Kind::integer && value.type.bits < type.bits)
    value = as(value.type.with_sign(is_signed), value);
  if (type.is_wide() && !value.type.is_wide())
    return is_signed ? call("sext128", value, type)
                     : vector_of({as(word, value), integer(APInt(64, 0), word)}, type);
  if (value.type.is_wide() && !type.is_wide())
    value = {bound(value, Binding::atom) + ".lo", word};
  return as(type, value);
}

Term conversion(const CastInst& cast, const Term& value) {
  const CType type = type_of(*cast.getType());
  switch (cast.getOpcode()) {
  case Instruction::Trunc: {
    const unsigned bits = cast.getType()->getIntegerBitWidth();
    const Term held = resized(value, *cast.getType(), false);
    return bits == type.bits
               ? held
               : infix(held, "&", Binding::bit_and, integer(APInt::getAllOnes(bits), type), type);
  }
  case Instruction::ZExt:
    return resized(value, *cast.getType(), cast.hasNonNeg());
  case Instruction::SExt:
  case Instruction::PtrToInt:
  case Instruction::PtrToAddr:
  case Instruction::IntToPtr:
    return resized(value, *cast.getType(), isa<SExtInst>(cast));
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return to_integer(value, type.with_sign(isa<FPToSIInst>(cast)));
  case Instruction::SIToFP:
  case Instruction::UIToFP:
    if (value.type.is_wide())
      cannot_express("converts an integer of over 64 bits to floating point");
    return as(type, as(value.type.with_sign(isa<SIToFPInst>(cast)), value));
  case Instruction::FPExt:
  case Instruction::FPTrunc:
    return as(type, value);
  case Instruction::BitCast:
    return call("as_" + name_of(type), value, type);
  default:
    cannot_express("converts between address spaces");
  }
}

Term choice(const Term& condition, const Term& yes, const Term& no) {
  const CType type = yes.number ? no.type : yes.type;
  if (type.kind == Kind::truth && no.number)
    return no.number->isOne() ? logic(Instruction::Or, negated(condition), yes)
                              : logic(Instruction::And, condition, yes);
  if (type.kind == Kind::truth && yes.number)
    return choice(negated(condition), no, yes);
  Term term = conditional(condition, as(type, yes), as(type, no));
  if (type.kind == Kind::integer && type.bits < 32)
    term.type = {Kind::integer, 32, true}; // C promotes them.
  return as(type, term);
}

Term element(const GetElementPtrInst& address, const Term& base, const Term& index) {
  const CType type = type_of(*address.getSourceElementType());
  if (address.getAddressSpace() == local_address_space)
    return {base.text + "[" + plain(index).text + "]", type};
  const bool is_cast_name = !index.uncast.empty() && !index.uncast.starts_with('('); // AT has its own cast.
  return {fmt::format("AT({}, {}, {})", name_of(type), base.text,
                      is_cast_name ? index.uncast : plain(index).text),
          type};
}

/// A pointer to a vector tells the driver that it is aligned.
Term load(const LoadInst& instruction, const Term& first) {
  const CType type = type_of(*instruction.getType());
  if (type.lanes == 1)
    return first;
  if (instruction.getAlign().value() < type.lanes * type.bits / 8)
    return {fmt::format("vload{}(0, &{})", type.lanes, first.text), type};
  const bool local = instruction.getPointerAddressSpace() == local_address_space;
  return {fmt::format("*({} {}*)&{}", local ? "__local" : "__global", name_of(type), first.text), type,
          Binding::prefix};
}

/// Oclgrind takes a vector that is put together and stored through a pointer for an unset one.
Term store(const Term& value, const Term& first) {
  return {value.type.lanes == 1
              ? first.text + " = " + value.text
              : fmt::format("vstore{}({}, 0, &{})", value.type.lanes, value.text, first.text)};
}

} // namespace

Term term_for(const Instruction& instruction, ArrayRef<Term> operands) {
  if (const auto* operation = dyn_cast<BinaryOperator>(&instruction);
      operation && !operation->getType()->isVectorTy())
    return arithmetic(*operation, operands[0], operands[1]);
  if (const auto* cast = dyn_cast<CastInst>(&instruction))
    return conversion(*cast, operands[0]);
  switch (instruction.getOpcode()) {
  case Instruction::FNeg:
    return prefix("-", operands[0]);
  case Instruction::Freeze:
    return operands[0];
  case Instruction::ICmp:
    return compare_integers(cast<CmpInst>(instruction).getPredicate(), operands[0], operands[1]);
  case Instruction::FCmp:
    return compare_reals(cast<CmpInst>(instruction).getPredicate(), operands[0], operands[1]);
  case Instruction::Select:
    return choice(operands[0], operands[1], operands[2]);
  case Instruction::GetElementPtr:
    return element(cast<GetElementPtrInst>(instruction), operands[0], operands[1]);
  case Instruction::Load:
    return load(cast<LoadInst>(instruction), operands[0]);
  case Instruction::Store:
    return store(operands[0], operands[1]);
  case Instruction::Call:
    return builtin(cast<CallInst>(instruction), operands);
  case Instruction::ExtractElement:
    if (const std::optional<APInt>& lane = operands[1].number)
      return {fmt::format("{}.s{:x}", bound(operands[0], Binding::atom), lane->getZExtValue()),
              type_of(*instruction.getType())};
    [[fallthrough]];
  default:
    cannot_express(Twine("uses the instruction ") + instruction.getOpcodeName());
  }
}

} // namespace perch::compiler::opencl
