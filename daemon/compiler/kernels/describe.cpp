#include "daemon/compiler/kernels/describe.h"

#include "daemon/compiler/choose/rejection.h"
#include "daemon/compiler/kernels/reach.h"

#include <fmt/format.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace perch::compiler {
namespace {

std::uint64_t size_of(const GlobalVariable& variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

std::uint64_t element_offset(const DataLayout& layout, Type* aggregate, unsigned index) {
  if (auto* record = dyn_cast<StructType>(aggregate))
    return layout.getStructLayout(record)->getElementOffset(index);
  return index * layout.getTypeAllocSize(aggregate->getContainedType(0));
}

/// Writes the bytes that are not known to be zeros. False if they depend on an address.
bool write_bytes(const Constant& value, const DataLayout& layout, std::uint64_t offset, std::string& bytes) {
  const auto put = [&](const void* data, std::size_t size) {
    bytes.resize(offset);
    bytes.append(static_cast<const char*>(data), size);
    return true;
  };
  const auto put_bits = [&](const APInt& bits) {
    return put(bits.getRawData(), divideCeil(bits.getBitWidth(), 8));
  };
  if (value.isNullValue() || isa<UndefValue>(value))
    return true;
  if (const auto* data = dyn_cast<ConstantDataSequential>(&value))
    return put(data->getRawDataValues().data(), data->getRawDataValues().size());
  if (value.getType()->isIntegerTy() && isa<ConstantInt>(value))
    return put_bits(cast<ConstantInt>(value).getValue());
  if (value.getType()->isFloatingPointTy() && isa<ConstantFP>(value))
    return put_bits(cast<ConstantFP>(value).getValue().bitcastToAPInt());
  if (!value.getAggregateElement(0U))
    return false;
  for (unsigned i = 0; const Constant* element = value.getAggregateElement(i); ++i)
    if (!write_bytes(*element, layout, offset + element_offset(layout, value.getType(), i), bytes))
      return false;
  return true;
}

void describe_variable(const GlobalVariable& global, DeviceVariable& variable) {
  variable.size = size_of(global);
  if (variable.size > most_variable_bytes)
    throw Rejection(fmt::format("variable {} has {} bytes, over the limit of {}; pass it as an array",
                                variable.name.source, variable.size, most_variable_bytes));
  variable.constant = global.getAddressSpace() == constant_space;
  variable.device_only = !write_bytes(*global.getInitializer(), global.getDataLayout(), 0, variable.initial);
  if (variable.device_only)
    variable.initial.clear();
}

void find_pointers(const DataLayout& layout, Type* type, std::uint64_t offset,
                   std::vector<std::uint32_t>& found) {
  if (type->isPointerTy() && layout.getTypeAllocSize(type) == sizeof(void*))
    found.push_back(offset);
  if (!type->isAggregateType() || layout.getTypeAllocSize(type) == 0)
    return;
  const bool is_record = type->isStructTy();
  for (unsigned i = 0; i < (is_record ? type->getStructNumElements() : type->getArrayNumElements()); ++i)
    find_pointers(layout, type->getContainedType(is_record ? i : 0), offset + element_offset(layout, type, i),
                  found);
}

void describe_parameters(const Function& function, DeviceKernel& kernel) {
  const DataLayout& layout = function.getDataLayout();
  const auto type_of = [](const Argument& argument) {
    return argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
  };
  std::uint64_t total = 0;
  for (const Argument& argument : function.args()) {
    Type* type = type_of(argument);
    if (!type->isSized() || type->isScalableTy() || layout.getTypeAllocSize(type) == 0)
      throw Rejection(
          fmt::format("parameter {} of kernel {} has no size", argument.getArgNo() + 1, kernel.name.source));
    const Align alignment = argument.hasByValAttr() ? argument.getParamAlign().valueOrOne() : Align();
    total = alignTo(total, std::max(alignment, layout.getABITypeAlign(type))) + layout.getTypeAllocSize(type);
  }
  if (total > most_parameter_bytes)
    throw Rejection(fmt::format("kernel {} has {} bytes of parameters, over the limit of {}",
                                kernel.name.source, total, most_parameter_bytes));
  for (const Argument& argument : function.args()) {
    DeviceParameter& parameter = kernel.parameters.emplace_back();
    parameter.size = layout.getTypeAllocSize(type_of(argument));
    find_pointers(layout, type_of(argument), 0, parameter.pointers);
    parameter.is_pointer = type_of(argument)->isPointerTy() && !parameter.pointers.empty();
    // The attributes say nothing of a copy of the pointer.
    const bool confined = parameter.is_pointer && argument.hasNoCaptureAttr();
    parameter.read_only = confined && argument.onlyReadsMemory();
    parameter.write_only = confined && (argument.hasAttribute(Attribute::WriteOnly) ||
                                        argument.hasAttribute(Attribute::ReadNone));
  }
}

/// From an attribute such as "16,16". Zeros if there is none.
std::array<std::uint32_t, 3> block_in(const Function& function, StringRef attribute) {
  StringRef text = function.getFnAttribute(attribute).getValueAsString();
  if (text.empty())
    return {};
  std::array<std::uint32_t, 3> block{1, 1, 1};
  for (std::uint32_t& extent : block) {
    if (!text.empty() && (text.consumeInteger(10, extent) || extent == 0 || extent > most_block_threads))
      throw Rejection(fmt::format("the launch bounds of kernel {} must be from 1 to {} threads",
                                  name_of(function).source, most_block_threads));
    text = text.ltrim(", ");
  }
  return block;
}

void describe_shared_memory(const Reach& reach, DeviceKernel& kernel) {
  std::uint64_t total = 0;
  for (const GlobalValue* value : reach)
    if (const auto* variable = dyn_cast<GlobalVariable>(value);
        variable && variable->getAddressSpace() == shared_space) {
      kernel.dynamic_shared |= variable->isDeclaration();
      total += variable->isDeclaration() ? 0 : size_of(*variable);
    }
  if (total > most_shared_bytes)
    throw Rejection(
        fmt::format("kernel {} has {} bytes of static shared memory, over the limit of {}; more must "
                    "be dynamic",
                    kernel.name.source, total, most_shared_bytes));
  kernel.shared_bytes = total;
}

void check_constant_memory(const Module& module) {
  std::uint64_t total = 0;
  for (const GlobalVariable& variable : module.globals())
    if (variable.getAddressSpace() == constant_space && !variable.isDeclaration())
      total += size_of(variable);
  if (total > most_constant_bytes)
    throw Rejection(fmt::format("the module has {} bytes of constant memory, over the limit of {}", total,
                                most_constant_bytes));
}

} // namespace

void describe_interface(const Interface& interface, DeviceModule& module) {
  check_constant_memory(*interface.kernels.front()->getParent());
  std::vector<VariableUse> uses;
  for (auto [global, variable] : zip_equal(interface.variables, module.variables)) {
    describe_variable(*global, variable);
    uses.push_back(use_of(*global));
  }
  for (auto [function, kernel] : zip_equal(interface.kernels, module.kernels)) {
    describe_parameters(*function, kernel);
    const auto [x, y, z] = block_in(*function, "nvvm.maxntid");
    kernel.launch_bound = x * y * z;
    kernel.required_block = block_in(*function, "nvvm.reqntid");
    const Reach reach = reached_from(*function);
    describe_shared_memory(reach, kernel);
    for (auto [index, global, variable, use] : enumerate(interface.variables, module.variables, uses)) {
      if (variable.device_only || variable.size == 0 || !(use.escapes || reach.contains(global)))
        continue;
      kernel.uses.push_back(index);
      const auto is_reached = [&](const Function* writer) { return reach.contains(writer); };
      if (!variable.constant && (use.escapes || any_of(use.writers, is_reached)))
        kernel.writes.push_back(index);
    }
  }
}

} // namespace perch::compiler
