#include "daemon/compiler/emit/opencl/preamble.h"

#include "daemon/compiler/emit/opencl/lower.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

constexpr const char* element_macro = R"(
// An array's element. The origin may lie outside the buffer, so the offset is summed first, and may wrap.
#define AT(type, array, index) (*(__global type*)(array + (array##_origin + sizeof(type) * (ulong)(index))))
)";

constexpr const char* wide_functions = R"(
// Integers of 128 bits.
#ifndef PERCH_WIDE_INTEGERS
#define PERCH_WIDE_INTEGERS
static ulong2 sext128(long a) { return (ulong2)((ulong)a, (ulong)(a >> 63)); }
static bool equal128(ulong2 a, ulong2 b) { return a.lo == b.lo && a.hi == b.hi; }
static bool ult128(ulong2 a, ulong2 b) { return a.hi == b.hi ? a.lo < b.lo : a.hi < b.hi; }
static bool slt128(ulong2 a, ulong2 b) { return a.hi == b.hi ? a.lo < b.lo : (long)a.hi < (long)b.hi; }
static ulong2 add128(ulong2 a, ulong2 b) { return (ulong2)(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo)); }
static ulong2 sub128(ulong2 a, ulong2 b) { return (ulong2)(a.lo - b.lo, a.hi - b.hi - (a.lo < b.lo)); }
static ulong2 mul128(ulong2 a, ulong2 b) {
  return (ulong2)(a.lo * b.lo, mul_hi(a.lo, b.lo) + a.lo * b.hi + a.hi * b.lo);
}
static ulong2 shl128(ulong2 a, ulong2 n) {
  return n.lo & 64 ? (ulong2)(0UL, a.lo << n.lo) : (ulong2)(a.lo << n.lo, a.hi << n.lo | a.lo >> 1 >> ~n.lo);
}
static ulong2 lshr128(ulong2 a, ulong2 n) {
  return n.lo & 64 ? (ulong2)(a.hi >> n.lo, 0UL) : (ulong2)(a.lo >> n.lo | a.hi << 1 << ~n.lo, a.hi >> n.lo);
}
static ulong2 sign128(ulong2 a) { return (ulong2)((ulong)((long)a.hi >> 63)); }
static ulong2 ashr128(ulong2 a, ulong2 n) { return lshr128(a ^ sign128(a), n) ^ sign128(a); }
static ulong2 udiv128(ulong2 a, ulong2 b) {
  if (a.hi == 0 && b.hi == 0)
    return (ulong2)(a.lo / b.lo, 0UL);
  ulong2 quotient = (ulong2)(0UL);
  for (int bit = 127; bit >= 0; --bit) {
    ulong2 n = sext128(bit);
    if (!ult128(lshr128(a, n), b)) {
      a = sub128(a, shl128(b, n));
      quotient |= shl128(sext128(1), n);
    }
  }
  return quotient;
}
static ulong2 times_sign128(ulong2 a, ulong2 of) { return sub128(a ^ sign128(of), sign128(of)); }
static ulong2 sdiv128(ulong2 a, ulong2 b) {
  return times_sign128(udiv128(times_sign128(a, a), times_sign128(b, b)), a ^ b);
}
static ulong2 urem128(ulong2 a, ulong2 b) { return sub128(a, mul128(udiv128(a, b), b)); }
static ulong2 srem128(ulong2 a, ulong2 b) { return sub128(a, mul128(sdiv128(a, b), b)); }
#endif
)";

bool only_moves(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call ? call->getCalledOperand()->getName().starts_with(pack_name)
              : isa<LoadInst, StoreInst, PHINode, SelectInst, FreezeInst, BitCastInst, ExtractElementInst>(
                    instruction);
}

} // namespace

void note_needs(const Function& kernel, Needs& needs) {
  for (const Instruction& instruction : instructions(kernel)) {
    const auto note = [&](const Value* value) {
      const Type* type = value->getType()->getScalarType();
      needs.device.doubles |= type->isDoubleTy();
      needs.device.subnormals |= type->isFloatTy() && !only_moves(instruction);
      needs.wide_integers |= type->isIntegerTy() && type->getIntegerBitWidth() > 64;
    };
    note(&instruction);
    for_each(instruction.operand_values(), note);
    if (!instruction.getType()->isFloatTy())
      continue;
    const auto* call = dyn_cast<IntrinsicInst>(&instruction);
    const Intrinsic::ID id = call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
    needs.device.exact_division |= instruction.getOpcode() == Instruction::FDiv || id == Intrinsic::sqrt;
    needs.device.fused |= id == Intrinsic::fma || id == Intrinsic::fmuladd;
  }
}

std::string preamble(const Needs& needs) {
  std::string text = "// Build with -cl-std=CL1.2";
  text += needs.device.exact_division ? " -cl-fp32-correctly-rounded-divide-sqrt\n" : "\n";
  text += "#pragma OPENCL FP_CONTRACT OFF\n";
  if (needs.device.doubles)
    text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  return text + element_macro + (needs.wide_integers ? wide_functions : "");
}

} // namespace perch::compiler::opencl
