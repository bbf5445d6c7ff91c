#include "client/kernels/state.h"

#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "client/runtime/kept.h"

namespace perch::kernels {

void Record::add(const Record& later) {
  on_gpu += later.on_gpu;
  on_cpu += later.on_cpu;
  not_run += later.not_run;
  std::ranges::transform(reasons, later.reasons, reasons.begin(), std::plus());
  bytes_to_device += later.bytes_to_device;
  bytes_to_host += later.bytes_to_host;
  allocations += later.allocations;
  last = later.last;
  if (!later.error.empty())
    error = later.error;
}

Result<> adopt(State& state, const Artifact& artifact, const Policy& policy) {
  if (state.has_code)
    return {};
  const Turnstile::Turn turn = state.variables.take_turn();
  if (state.has_code)
    return {};
  if (!state.code) {
    Result<DeviceModule> module = decode_device_module(artifact.device_module);
    if (!module)
      return failure(module.error());
    std::shared_ptr<Code> code = make_code(std::move(*module), artifact.gpu_arch, policy.drivers);
    const auto lock = lock_state();
    state.code = std::move(code);
  }
  Result<> valid = state.variables.adopt(*state.code);
  state.has_code = true;
  return valid;
}

void count(State& state, std::string_view kernel, const Record& launch, const Setback* why,
           const Log& log) noexcept {
  shielded([&] {
    auto lock = lock_state();
    auto found = state.records.find(kernel);
    Record& record = found != state.records.end() ? found->second : state.records[std::string(kernel)];
    record.add(launch);
    if (!why)
      return;
    const bool first = record.reasons[static_cast<std::size_t>(why->reason)]++ == 0;
    if (!why->detail.empty())
      record.error = why->detail;
    lock.unlock();
    const LogLevel level = !first ? LogLevel::debug : why->detail.empty() ? LogLevel::info : LogLevel::warn;
    if (log.wants(level))
      log.write(level, "kernel " + std::string(kernel) + " leaves the GPU: " + describe(*why));
  });
}

} // namespace perch::kernels
