#include "daemon/compiler/emit/opencl/opencl.h"

#include "daemon/compiler/emit/opencl/builtins.h"
#include "daemon/compiler/emit/opencl/lower.h"
#include "daemon/compiler/emit/opencl/preamble.h"
#include "daemon/compiler/emit/opencl/values.h"
#include "daemon/compiler/nest/passes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

using Kind = KernelParameter::Kind;

constexpr std::size_t line_length = 100;
constexpr unsigned most_arguments = 128; // Every device takes 1,024 bytes of them.

bool is_buffer(const KernelParameter& parameter) {
  return parameter.kind == Kind::device || parameter.kind == Kind::mask;
}

/// In RegionInfo::arrays.
std::uint32_t position_of(const Plan& plan, unsigned array) {
  return count_if(ArrayRef(plan.placements).take_front(array),
                  [](const Placement& p) { return p.on_device; });
}

std::string name_for(const Plan& plan, const KernelParameter& parameter, unsigned number) {
  switch (parameter.kind) {
  case Kind::input:
    return fmt::format("input{}", parameter.index);
  case Kind::host_counter:
    return fmt::format("step{}", parameter.index);
  case Kind::first:
    return fmt::format("first_{}", "xyz"[parameter.index]);
  case Kind::extent:
    return fmt::format("extent_{}", "xyz"[parameter.index]);
  case Kind::shares:
    return "shares";
  case Kind::device:
    return fmt::format("a{}", position_of(plan, parameter.index));
  case Kind::stride:
    return fmt::format("a{}_stride{}", position_of(plan, parameter.index), parameter.dimension);
  case Kind::mask:
    return fmt::format("a{}_mask", position_of(plan, parameter.index));
  case Kind::unused:
    break;
  }
  return fmt::format("unused{}", number);
}

/// Asks for each part of the work-item's place once, at the top. None is negative.
void gather_places(Function& kernel, const Variant& variant) {
  for (Instruction* call : to_vector(make_pointer_range(reverse(instructions(kernel))))) {
    const std::string name = opencl::place_name(*call);
    if (name.empty())
      continue;
    for (User* user : call->users())
      if (auto* widened = dyn_cast<ZExtInst>(user))
        widened->setNonNeg();
    if (variant.exact_block && name.starts_with("item_") && variant.block()[name.back() - 'x'] == 1)
      call->replaceAllUsesWith(Constant::getNullValue(call->getType()));
    else if (call != &kernel.front().front())
      call->moveBefore(kernel.front().begin());
  }
}

std::string declare_local_memory(Function& kernel, opencl::Names& names) {
  for (const Instruction& instruction : instructions(kernel))
    if (const auto* address = dyn_cast<GetElementPtrInst>(&instruction))
      if (const auto* memory = dyn_cast<GlobalVariable>(address->getPointerOperand())) {
        const opencl::CType unit = opencl::type_of(*address->getSourceElementType());
        return fmt::format("  __local {} {}[{}] __attribute__((aligned({})));\n", opencl::name_of(unit),
                           names[memory] = "shared",
                           memory->getValueType()->getArrayNumElements() * 8 / unit.bits,
                           memory->getAlign().valueOrOne().value());
      }
  return {};
}

std::string heading(const KernelInfo& info, const Variant& variant, ArrayRef<std::string> parameters) {
  std::string text = "\n";
  if (variant.form == Variant::Form::combine)
    text += "// Combines the partial results of the kernel before it.\n";
  else if (variant.form == Variant::Form::tiled)
    text +=
        fmt::format("// Each work-group takes a tile of {} points.\n", fmt::join(variant.shape.tile(), "x"));
  else if (info.dimensions > 0)
    text += "// Each work-item takes one point at a time.\n";
  if (variant.exact_block)
    text += fmt::format("__attribute__((reqd_work_group_size({})))\n", fmt::join(info.block, ", "));
  text += "__kernel void " + info.name + "(";
  std::size_t column = line_length;
  for (const std::string& parameter : parameters) {
    const bool wraps = column + parameter.size() > line_length;
    text += (&parameter == parameters.data() ? "" : ",") + std::string(wraps ? "\n    " : " ") + parameter;
    column = (wraps ? 4 : column) + parameter.size() + 2;
  }
  return text + ") {\n";
}

std::string write_kernel(Function& function, const Plan& plan, DeviceKernel& kernel, KernelInfo& info,
                         opencl::Needs& needs) {
  const Variant& variant = plan.kernels[kernel.kernel].variants[kernel.variant];
  opencl::Origins origins;
  for (auto [argument, parameter] : zip_equal(function.args(), kernel.parameters))
    if (is_buffer(parameter))
      origins[&argument] =
          Align(parameter.kind == Kind::mask ? 1 : plan.placements[parameter.index].info.alignment);
  if (function.arg_size() + origins.size() > most_arguments)
    throw Decline("parameters", "the nest uses more arrays and values than an OpenCL kernel can take",
                  "split it into smaller nests");
  gather_places(function, variant);
  opencl::lower(function, origins);
  opencl::note_needs(function, needs);

  opencl::Names names;
  std::vector<std::string> declarations;
  for (auto [argument, parameter] : zip_equal(function.args(), kernel.parameters)) {
    if (parameter.kind == Kind::host_counter && argument.use_empty())
      parameter = {Kind::unused};
    const std::string name = names[&argument] = name_for(plan, parameter, argument.getArgNo());
    declarations.push_back(is_buffer(parameter)
                               ? fmt::format("__global uchar* restrict {0}, long {0}_origin", name)
                               : "long " + name);
    if (is_buffer(parameter))
      info.buffers.push_back(
          {argument.getArgNo(), position_of(plan, parameter.index), parameter.kind == Kind::mask});
  }
  const std::string local_memory = declare_local_memory(function, names);
  return heading(info, variant, declarations) + local_memory + opencl::body_of(function, names) + "}\n";
}

} // namespace

OpenclInfo compile_to_opencl(const Nest& nest, const Plan& plan, std::vector<DeviceKernel>& kernels,
                             std::vector<KernelInfo>& infos) {
  verify_generated(*nest.code);
  const std::unique_ptr<Module> code = CloneModule(*nest.code);
  for (Function& function : *code)
    if (function.isDeclaration() && !function.isIntrinsic()) {
      function.setDoesNotAccessMemory();
      function.setDoesNotThrow();
      function.setWillReturn();
    }
  opencl::Needs needs;
  std::string source;
  for (auto [kernel, info] : zip_equal(kernels, infos))
    source += write_kernel(*code->getFunction(info.name), plan, kernel, info, needs);
  verify_generated(*code);
  needs.device.source = opencl::preamble(needs) + source;
  return std::move(needs.device);
}

} // namespace perch::compiler
