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
  for (auto [index, placement] : llvm::enumerate(plan.placements))
    if (placement.on_device)
      info.arrays.emplace_back(placement.info).name =
          index < site.array_names.size() ? site.array_names[index] : "partial results";

  lower_statements(nest);
  std::string prefix = fmt::format("perch_r{}_", region);
  std::vector<DeviceKernel> kernels = emit_kernels(nest, plan, prefix, info.kernels);

  info.ptx = back_end.compile(*nest.code, prefix);
  info.cubin = back_end.assemble(info.ptx);
  return {std::move(info), std::move(kernels)};
}

} // namespace perch::compiler
