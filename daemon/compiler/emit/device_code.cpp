#include "daemon/compiler/emit/device_code.h"

#include "daemon/compiler/nest/helpers.h"
#include "daemon/compiler/nest/math.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace perch::compiler {
namespace {

bool gpu_has(const Type& type) {
  if (type.isFloatingPointTy())
    return type.isFloatTy() || type.isDoubleTy();
  if (type.isPointerTy())
    return type.getPointerAddressSpace() == 0;
  return type.isFunctionTy() || all_of(type.subtypes(), [](const Type* part) { return gpu_has(*part); });
}

void check_type(const Type& type) {
  if (gpu_has(type))
    return;
  std::string name;
  raw_string_ostream(name) << type;
  throw Decline("type",
                "the nest computes with " + (type.isX86_FP80Ty() ? "long double" : name) +
                    ", which the GPU lacks",
                "use float or double");
}

/// The name that the source would use.
std::string operation_name(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (!call)
    return "fmod";
  const Function& callee = *call->getCalledFunction();
  return callee.isIntrinsic() ? Intrinsic::getBaseName(callee.getIntrinsicID()).split('.').second.str()
                              : demangle(callee.getName());
}

/// The back end's own frem divides and rounds, which is not exact.
std::optional<DeviceCall> device_form(const Instruction& instruction) {
  if (const auto* call = dyn_cast<CallBase>(&instruction))
    return helper_of(*call) ? DeviceCall{} : device_call(*call);
  if (instruction.getOpcode() != Instruction::FRem)
    return DeviceCall{};
  if (!instruction.getType()->isFloatTy() && !instruction.getType()->isDoubleTy())
    return std::nullopt;
  return DeviceCall{.libdevice = instruction.getType()->isFloatTy() ? "__nv_fmodf" : "__nv_fmod"};
}

bool loosens_result(const Instruction& instruction) {
  return isa<FPMathOperator>(instruction) && instruction.getFastMathFlags().any();
}

void replace_with(Instruction& instruction, const DeviceCall& form) {
  IRBuilder<> builder(&instruction);
  auto* call = dyn_cast<CallBase>(&instruction);
  SmallVector<Value*> arguments(call ? call->args() : instruction.operands());
  Value* result = nullptr;
  if (form.libdevice.empty()) {
    result = builder.CreateIntrinsic(form.intrinsic, {instruction.getType()}, arguments, &instruction);
  } else {
    auto* type = FunctionType::get(instruction.getType(),
                                   map_to_vector(arguments, [](Value* a) { return a->getType(); }), false);
    result =
        builder.CreateCall(instruction.getModule()->getOrInsertFunction(form.libdevice, type), arguments);
  }
  instruction.replaceAllUsesWith(result);
  instruction.eraseFromParent();
}

void set_alignment(Argument& address, Align alignment) {
  for (User* user : address.users())
    if (isa<LoadInst, StoreInst>(user))
      setLoadStoreAlignment(user, alignment);
}

/// Those of the statement's helpers too.
std::vector<Instruction*> instructions_of(const Statement& statement) {
  std::vector<Instruction*> all;
  for (Instruction& instruction : instructions(*statement.function)) {
    all.push_back(&instruction);
    if (Function* helper = helper_of(instruction))
      append_range(all, make_pointer_range(instructions(*helper)));
  }
  return all;
}

} // namespace

void check_for_gpu(Nest& nest, const Target& target) {
  for (const Statement& statement : nest.statements)
    for (const std::vector<Instruction*> all = instructions_of(statement);
         const Instruction& instruction : make_pointee_range(all)) {
      check_type(*instruction.getType());
      for (const Value* operand : instruction.operands())
        check_type(*operand->getType());

      std::optional<DeviceCall> form = device_form(instruction);
      auto calls = [&] { return "the loop calls " + operation_name(instruction); };
      if (!form)
        throw Decline("call", calls() + ", which the GPU lacks",
                      "move the call out of the loop, or define the function in this module");
      if (!form->exact && target.options.exact_math)
        throw Decline("exact math", calls() + ", whose result may differ on the GPU",
                      "allow that by turning exact math off");
      if (!form->libdevice.empty() && target.tools.libdevice.empty() &&
          !opencl_target(target.options.gpu_arch))
        throw Decline(
            "no libdevice", calls() + ", which needs libdevice, and none was found",
            "install the CUDA toolkit, or name libdevice.10.bc with --libdevice or PERCH_LIBDEVICE");
      nest.exact &= form->exact && !loosens_result(instruction);
    }
}

void lower_math(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (std::optional<DeviceCall> form = device_form(instruction);
        form && (!form->libdevice.empty() || form->intrinsic != Intrinsic::not_intrinsic))
      replace_with(instruction, *form);
}

void lower_statements(Nest& nest) {
  for (const Statement& statement : nest.statements) {
    statement.function->setLinkage(GlobalValue::InternalLinkage);
    statement.function->addFnAttr(Attribute::AlwaysInline);
    lower_math(*statement.function);
    for (const Instruction& instruction : instructions(*statement.function))
      if (Function* helper = helper_of(instruction))
        lower_math(*helper);
    for (auto [operand, argument] : zip_equal(statement.operands, statement.function->args()))
      if (operand.kind == Operand::Kind::address)
        set_alignment(argument, Align(alignment_of(nest, statement.accesses[operand.index])));
  }
}

} // namespace perch::compiler
