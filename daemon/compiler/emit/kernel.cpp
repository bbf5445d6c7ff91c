#include "daemon/compiler/emit/kernel.h"

#include "daemon/compiler/emit/device/forms.h"

#include <fmt/format.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long variant_quota = 2'000'000;

DeviceKernel emit_kernel(const Nest& nest, const Plan& plan, unsigned kernel, unsigned variant,
                         const std::string& name) {
  DeviceFunction function(nest, plan, kernel, variant, name);
  switch (function.variant.form) {
  case Variant::Form::plain:
    emit_plain(function);
    break;
  case Variant::Form::tiled:
    emit_tiled(function);
    break;
  case Variant::Form::combine:
    emit_combine(function);
    break;
  }
  return function.finish();
}

bool is_wide_twin(const Variant& variant, const Variant& of) {
  return of.narrow && !variant.narrow && variant.form == of.form;
}

/// Tells the runtime which copies the kernel must wait for, and which may start once it is done.
void note_arrays(const Nest& nest, const Plan& plan, unsigned index, KernelInfo& info) {
  const Kernel& kernel = plan.kernels[index];
  std::uint32_t position = 0;
  for (auto [array, placement] : enumerate(plan.placements)) {
    if (!placement.on_device)
      continue;
    auto writes = [&](const Kernel& any) { return touches(nest, any, array, true); };
    if (writes(kernel) || touches(nest, kernel, array, false) ||
        (array == nest.arrays.size() && !kernel.accumulators.empty()))
      info.uses.push_back(position);
    if (writes(kernel) && kernel.host_loops.empty() && kernel.accumulators.empty() &&
        none_of(drop_begin(plan.kernels, index + 1), writes))
      info.completes.push_back(position);
    ++position;
  }
}

} // namespace

unsigned first_variant(ArrayRef<DeviceKernel> all, unsigned kernel) {
  return std::ranges::find(all, kernel, &DeviceKernel::kernel) - all.begin();
}

Integer parameter_value(const Parameter& parameter, Value* word) {
  return {word, std::ldexp(1.0, static_cast<int>(parameter.bits) - 1)};
}

bool strides_over_tiles(const Kernel& kernel, const Variant& variant, unsigned dimension) {
  return !kernel.accumulators.empty() || variant.most_blocks[dimension] != 0;
}

std::vector<DeviceKernel> emit_kernels(const Nest& nest, Plan& plan, const std::string& prefix,
                                       std::vector<KernelInfo>& infos) {
  std::vector<DeviceKernel> functions;
  for (auto [index, kernel] : enumerate(plan.kernels))
    for (std::uint32_t number = 0; number < kernel.variants.size();) {
      const Variant& variant = kernel.variants[number];
      // Only the narrow twin's code shows which values it reads, and so whether any size is too large for it.
      if (number > 0 && functions.back().narrowed.empty() &&
          is_wide_twin(variant, kernel.variants[number - 1])) {
        kernel.variants.erase(kernel.variants.begin() + number);
        continue;
      }
      std::string name = fmt::format("{}k{}{}", prefix, index, number > 0 ? fmt::format("_{}", number) : "");
      auto emit = [&] { return emit_kernel(nest, plan, index, number, name); };
      bool dispensable = variant.form == Variant::Form::tiled && kernel.accumulators.empty();
      std::optional<DeviceKernel> function =
          dispensable ? within_quota(nest.isl.get(), variant_quota, emit) : emit();
      if (!function) {
        if (Function* abandoned = nest.code->getFunction(name))
          abandoned->eraseFromParent();
        kernel.variants.erase(kernel.variants.begin() + number);
        continue;
      }
      infos.push_back({.name = name,
                       .dimensions = kernel.dimensions,
                       .block = variant.block(),
                       .parameters = static_cast<std::uint32_t>(function->parameters.size()),
                       .tile = variant.exact_block ? variant.shape.tile() : Sizes{},
                       .shared_bytes = variant.shared_bytes(),
                       .variant = number++});
      note_arrays(nest, plan, index, infos.back());
      functions.push_back(std::move(*function));
    }
  return functions;
}

} // namespace perch::compiler
