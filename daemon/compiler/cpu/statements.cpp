#include "daemon/compiler/cpu/statements.h"

#include "daemon/compiler/cpu/vector_math.h"
#include "daemon/compiler/nest/helpers.h"
#include "daemon/compiler/nest/math.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr const char* array_mark = "perch.array";

/// Lets LLVM split an update's chain into vector lanes, as threads may split it.
void loosen(const Statement& statement, const Update& update, Function& copy) {
  if (update.op != Update::Operator::fadd && update.op != Update::Operator::fmul)
    return;
  for (auto [operand, argument] : zip_equal(statement.operands, copy.args()))
    if (operand.kind == Operand::Kind::address && operand.index == update.read)
      for (SmallVector<User*> chain(argument.users()); !chain.empty();) {
        auto* step = cast<Instruction>(chain.pop_back_val());
        if (isa<FPMathOperator>(step))
          step->setHasAllowReassoc(true);
        if (!isa<PHINode>(step))
          append_range(chain, step->users());
      }
}

} // namespace

Function* copy_statement(const Statement& statement, const CompileOptions& options, Module& module) {
  ValueToValueMapTy copies;
  Function* copy = copy_into(module, *statement.function, "statement", {}, copies);
  for (auto [operand, argument] : zip_equal(statement.operands, copy->args()))
    if (operand.kind == Operand::Kind::mask ||
        (operand.kind == Operand::Kind::address &&
         holds(statement.accesses[operand.index].instances.is_empty())))
      for (User* user : make_early_inc_range(argument.users())) {
        if (!user->use_empty())
          user->replaceAllUsesWith(Constant::getNullValue(user->getType()));
        cast<Instruction>(user)->eraseFromParent();
      }
  run_passes(copy, "simplifycfg<no-speculate-blocks>,instsimplify,dce");

  for (auto [operand, argument] : zip_equal(statement.operands, copy->args()))
    if (operand.kind == Operand::Kind::address)
      for (User* user : argument.users()) {
        if (!isa<LoadInst, StoreInst>(user))
          continue;
        mark_array(*cast<Instruction>(user), statement.accesses[operand.index].array);
        setLoadStoreAlignment(user, Align(1));
      }
  for (const Update& update : statement.updates)
    loosen(statement, update, *copy);
  if (!options.exact_math)
    name_vector_forms(*copy, machine_for(options));
  for (const Instruction& call : instructions(*copy))
    if (Function* helper = helper_of(call))
      for (Instruction& load : make_filter_range(instructions(*helper), IsaPred<LoadInst>)) {
        mark_array(load, unwritten_array);
        setLoadStoreAlignment(&load, Align(1));
      }
  return copy;
}

Function* copy_with_memo(Function& copy) {
  ValueToValueMapTy copies;
  return copy_into(*copy.getParent(), copy, "statement", PointerType::getUnqual(copy.getContext()), copies);
}

void mark_array(Instruction& access, unsigned array) {
  Constant* number = ConstantInt::get(Type::getInt32Ty(access.getContext()), array);
  access.setMetadata(array_mark, MDNode::get(access.getContext(), ConstantAsMetadata::get(number)));
}

std::optional<unsigned> array_of(const Instruction& instruction) {
  const MDNode* mark = instruction.getMetadata(array_mark);
  if (!mark)
    return std::nullopt;
  return mdconst::extract<ConstantInt>(mark->getOperand(0))->getZExtValue();
}

bool is_exact(const Statement& copy) {
  auto keeps_bits = [](const Instruction& instruction) {
    if (isa<FPMathOperator>(instruction) && instruction.getFastMathFlags().any())
      return false;
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (!call || helper_of(*call))
      return true;
    // Any other call goes to the same library as the original's.
    std::optional<DeviceCall> form = device_call(*call);
    return !has_vector_form(*call) && (!form || form->exact || !form->libdevice.empty());
  };
  auto is_faithful = [&](const Instruction& instruction) {
    const Function* helper = helper_of(instruction);
    return keeps_bits(instruction) && (!helper || all_of(instructions(*helper), keeps_bits));
  };
  return all_of(instructions(*copy.function), is_faithful) &&
         all_of(copy.updates, [](const Update& update) { return update.op < Update::Operator::fadd; });
}

bool can_widen(const Instruction& instruction) {
  auto is_number = [](const Value* value) {
    return value->getType()->isIntegerTy() || value->getType()->isFloatingPointTy();
  };
  if (!is_number(&instruction))
    return false;
  if (const auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
    using enum Intrinsic::IndependentIntrinsics;
    return is_contained({abs, copysign, fabs, fma, fmuladd, maximum, maxnum, minimum, minnum, sadd_sat, smax,
                         smin, sqrt, ssub_sat, uadd_sat, umax, umin, usub_sat},
                        call->getIntrinsicID());
  }
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, FreezeInst>(instruction) &&
         !instruction.isIntDivRem() && instruction.getOpcode() != Instruction::FRem &&
         all_of(instruction.operand_values(), is_number);
}

Value* widen(IRBuilderBase& builder, const Instruction& instruction, unsigned lanes,
             function_ref<Value*(Value*)> vector_of) {
  Type* type = FixedVectorType::get(instruction.getType(), lanes);
  if (const auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
    SmallVector<Value*> arguments;
    for (const Use& argument : call->args())
      arguments.push_back(call->paramHasAttr(argument.getOperandNo(), Attribute::ImmArg)
                              ? argument.get()
                              : vector_of(argument));
    return builder.CreateIntrinsic(call->getIntrinsicID(), {type}, arguments,
                                   isa<FPMathOperator>(call) ? FMFSource(call->getFastMathFlags())
                                                             : FMFSource());
  }
  Instruction* wide = instruction.clone();
  wide->mutateType(type);
  for (Use& operand : wide->operands())
    operand.set(vector_of(operand));
  return builder.Insert(wide);
}

} // namespace perch::compiler::cpu
