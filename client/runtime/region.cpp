#include "client/runtime/region.h"

#include "client/guest/process.h"
#include "client/guest/shield.h"

namespace perch {
namespace {

/// "gemm.c:14: kernel"
std::string name_of(const RegionInfo& info) {
  if (info.location.line == 0)
    return info.function;
  return info.location.file + ":" + std::to_string(info.location.line) + ": " + info.function;
}

void count(abi::Region& region, ReasonCounts& counts, const char* outcome, Fallback reason,
           std::string_view detail) noexcept {
  const auto index = static_cast<std::size_t>(reason);
  const bool first = counts[index].fetch_add(1, std::memory_order_relaxed) == 0;
  const LogLevel level = !first ? LogLevel::debug : detail.empty() ? LogLevel::info : LogLevel::warn;
  const Log& log = region.policy.log;
  if (detail.empty() && !log.wants(level))
    return;
  shielded([&] {
    std::string text = name_of(region.info) + outcome + fallback_names[index];
    if (!detail.empty()) {
      text.append(": ").append(detail);
      const auto lock = lock_state();
      region.history.last_error = detail;
    }
    log.write(level, text);
  });
}

} // namespace

abi::Region::Region(const Artifact& artifact, const RegionInfo& info, const Policy& policy)
    : info(info), policy(policy),
      program{gpu::find_device(policy.drivers, gpu::api_for(artifact.gpu_arch)), info, artifact.gpu_arch},
      machine(find_machine(policy.cache_directory, gpu::path_to_device(policy.drivers, program.device.api))) {
  history.tally.kernels.resize(info.kernels.size());
}

void count_fallback(abi::Region& region, Fallback reason, std::string_view detail) noexcept {
  count(region, region.fallbacks, " runs as written: ", reason, detail);
}

void count_detour(abi::Region& region, const Setback& why) noexcept {
  count(region, region.detours, " takes the CPU route: ", why.reason, why.detail);
}

void count_attempt(abi::Region& region, const Tally& tally) noexcept {
  const auto lock = lock_state();
  Tally& total = region.history.tally;
  total.runs += tally.runs;
  total.parallel_launches += tally.parallel_launches;
  total.max_threads = std::max(total.max_threads, tally.max_threads);
  total.bytes_to_device += tally.bytes_to_device;
  total.bytes_to_host += tally.bytes_to_host;
  total.allocations += tally.allocations;
  total.graph_launches += tally.graph_launches;
  total.replayed_launches += tally.replayed_launches;
  if (const std::optional<double> seconds = tally.best_kernel_seconds)
    total.best_kernel_seconds = std::min(*seconds, total.best_kernel_seconds.value_or(*seconds));
  for (std::size_t i = 0; i < tally.kernels.size(); ++i)
    if (const KernelTally& kernel = tally.kernels[i]; kernel.launches > 0)
      total.kernels[i] = {total.kernels[i].launches + kernel.launches, kernel.last};
}

void count_verification(abi::Region& region, const std::optional<Difference>& difference) {
  auto lock = lock_state();
  History& history = region.history;
  ++history.verified;
  if (!difference)
    return;
  ++*region.policy.mismatches;
  const bool first = ++history.mismatches == 1;
  if (first)
    history.first_difference = difference;
  lock.unlock();
  region.policy.log.write(first ? LogLevel::error : LogLevel::info,
                          name_of(region.info) + ": verify: the routes differ: " + describe(*difference));
}

} // namespace perch
