#include "daemon/compiler/nest/update.h"

using namespace llvm;

namespace perch::compiler {
namespace {

struct Meaning {
  const char* name;
  unsigned opcode = 0;
  Intrinsic::ID intrinsic = Intrinsic::not_intrinsic;
};

const Meaning& meaning_of(Update::Operator op) {
  // In the order of the operators.
  static constexpr Meaning meanings[] = {
      {"add", Instruction::Add},     {"mul", Instruction::Mul},    {"and", Instruction::And},
      {"or", Instruction::Or},       {"xor", Instruction::Xor},    {"smin", 0, Intrinsic::smin},
      {"smax", 0, Intrinsic::smax},  {"umin", 0, Intrinsic::umin}, {"umax", 0, Intrinsic::umax},
      {"fadd", Instruction::FAdd},   {"fmul", Instruction::FMul},  {"fmin", 0, Intrinsic::minnum},
      {"fmax", 0, Intrinsic::maxnum}};
  return meanings[static_cast<unsigned>(op)];
}

} // namespace

Constant* identity(Update::Operator op, Type* type) {
  const Meaning& meaning = meaning_of(op);
  if (meaning.opcode != 0)
    return ConstantExpr::getBinOpIdentity(meaning.opcode, type);
  return type->isFPOrFPVectorTy() ? ConstantFP::getQNaN(type)
                                  : ConstantExpr::getIntrinsicIdentity(meaning.intrinsic, type);
}

Value* combine(IRBuilderBase& builder, Update::Operator op, Value* a, Value* b) {
  const Meaning& meaning = meaning_of(op);
  return meaning.opcode != 0 ? builder.CreateBinOp(static_cast<Instruction::BinaryOps>(meaning.opcode), a, b)
                             : builder.CreateBinaryIntrinsic(meaning.intrinsic, a, b);
}

const char* name_of(Update::Operator op) {
  return meaning_of(op).name;
}

} // namespace perch::compiler
