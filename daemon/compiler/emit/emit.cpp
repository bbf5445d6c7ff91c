#include "daemon/compiler/emit/emit.h"

#include "daemon/compiler/emit/device_code.h"
#include "daemon/compiler/emit/opencl/opencl.h"
#include "support/hash.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Endian.h>

namespace perch::compiler {
namespace {

constexpr unsigned long emit_quota = 5'000'000;
constexpr const char* draft_prefix = "perch_r0_";

unsigned mentions(std::string_view ptx, const std::string& name) {
  unsigned found = 0;
  for (std::size_t at = ptx.find(name); at != std::string_view::npos; at = ptx.find(name, at + 1))
    found += llvm::isDigit(ptx[at + name.size()]) ? 0 : 1;
  return found;
}

/// A time loop's launches can be replayed only if their arguments repeat, so the step must not be passed to a
/// kernel that ignores it. Only the optimised code tells.
void blank_unused_counters(std::vector<DeviceKernel>& kernels, const RegionInfo& info) {
  for (auto [kernel, described] : llvm::zip_equal(kernels, info.kernels))
    for (auto [index, parameter] : llvm::enumerate(kernel.parameters))
      if (parameter.kind == KernelParameter::Kind::host_counter &&
          mentions(info.ptx, fmt::format("{}_param_{}", described.name, index)) == 1)
        parameter = {KernelParameter::Kind::unused};
}

/// A cubin's names cannot be changed, so they must not depend on where the region stands in its module.
void name_after_code(std::string& code, std::vector<KernelInfo>& kernels) {
  const std::string prefix = fmt::format("perch_r{}_", llvm::support::endian::read32le(hash(code).data()));
  const auto rename = [&](std::string& text) {
    llvm::SmallVector<llvm::StringRef> pieces;
    llvm::StringRef(text).split(pieces, draft_prefix);
    text = llvm::join(pieces, prefix);
  };
  rename(code);
  for (KernelInfo& kernel : kernels)
    rename(kernel.name);
}

} // namespace

Emitted emit(Nest& nest, const Site& site, Plan& plan, const Target& target, PtxBackEnd& back_end) {
  set_quota(nest.isl.get(), emit_quota);
  RegionInfo info{.exact = nest.exact};
  for (auto [index, placement] : llvm::enumerate(plan.placements))
    if (placement.on_device)
      info.arrays.emplace_back(placement.info).name =
          index < site.array_names.size() ? site.array_names[index] : "partial results";

  lower_statements(nest);
  std::vector<DeviceKernel> kernels = emit_kernels(nest, plan, draft_prefix, info.kernels);

  if (opencl_target(target.options.gpu_arch)) {
    info.opencl = compile_to_opencl(nest, plan, kernels, info.kernels);
    name_after_code(info.opencl.source, info.kernels);
  } else {
    info.ptx = back_end.compile(*nest.code, draft_prefix);
    blank_unused_counters(kernels, info);
    name_after_code(info.ptx, info.kernels);
    info.cubin = back_end.assemble(info.ptx);
  }
  return {std::move(info), std::move(kernels)};
}

} // namespace perch::compiler
