#include "daemon/compiler/emit/emit.h"

#include "daemon/compiler/emit/device_code.h"

#include <fmt/format.h>

namespace perch::compiler {
namespace {

constexpr unsigned long emit_quota = 5'000'000;

} // namespace

Emitted emit(Nest& nest, const Site& site, const Plan& plan, unsigned region, PtxBackEnd& back_end) {
  set_quota(nest.isl.get(), emit_quota);
  RegionInfo info{.exact = nest.exact};
  for (auto [placement, name] : llvm::zip_equal(plan.placements, site.array_names))
    if (placement.on_device)
      info.arrays.emplace_back(placement.info).name = name;

  lower_statements(nest);
  std::string prefix = fmt::format("perch_r{}_", region);
  std::vector<DeviceKernel> kernels;
  for (const Kernel& kernel : plan.kernels) {
    std::string name = fmt::format("{}k{}", prefix, kernels.size());
    kernels.push_back({static_cast<unsigned>(kernels.size()), emit_kernel(nest, plan, kernel, name)});
    info.kernels.push_back({name, kernel.dimensions, block_shape(kernel),
                            static_cast<std::uint32_t>(kernels.back().parameters.size())});
  }

  info.ptx = back_end.compile(*nest.code, prefix);
  info.cubin = back_end.assemble(info.ptx);
  return {std::move(info), std::move(kernels)};
}

} // namespace perch::compiler
