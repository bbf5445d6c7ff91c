#pragma once

#include "daemon/compiler/emit/expressions.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// What the host passes in one of a kernel's parameters.
struct KernelParameter {
  enum class Kind {
    input,
    host_counter,
    first, // Of the launch's points. For a tiled variant, of its first tile.
    extent,
    shares, // How many partial results the launch makes of each element.
    device,
    stride,
    mask,
    unused, // Zero.
  };
  Kind kind;
  unsigned index = 0;     // Of the input, host loop, thread dimension or array.
  unsigned dimension = 0; // Of a stride.
  auto operator<=>(const KernelParameter&) const = default;
};

/// One function on the device. They parallel RegionInfo::kernels, and the variants of a kernel are adjacent.
struct DeviceKernel {
  unsigned kernel = 0;  // Of Plan::kernels.
  unsigned variant = 0; // Of Kernel::variants.
  std::vector<KernelParameter> parameters;
  std::set<KernelParameter>
      narrowed; // Each must be within `narrow_limit`, and with a `first` the last point.
};

unsigned first_variant(llvm::ArrayRef<DeviceKernel> all, unsigned kernel);

/// Adds the functions of all the plan's kernels to Nest::code, and describes them in `infos`. Their names
/// start with `prefix`. A variant that proves needless, or too complex, is taken out of the plan.
std::vector<DeviceKernel> emit_kernels(const Nest& nest, Plan& plan, const std::string& prefix,
                                       std::vector<KernelInfo>& infos);

/// A parameter's word, with the bound that the guard has checked.
Integer parameter_value(const Parameter& parameter, llvm::Value* word);

/// Whether a tiled variant's blocks may take several tiles along the dimension.
bool strides_over_tiles(const Kernel& kernel, const Variant& variant, unsigned dimension);

} // namespace perch::compiler
