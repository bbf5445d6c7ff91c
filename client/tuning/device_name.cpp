#include "client/tuning/device_name.h"

#include "client/cpu/quota.h"
#include "support/host_cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

namespace perch {

std::uint32_t tuning_threads(const Policy& policy) {
  cpu_set_t processors;
  auto threads = static_cast<std::uint32_t>(sched_getaffinity(getpid(), sizeof processors, &processors) == 0
                                                ? CPU_COUNT(&processors)
                                                : sysconf(_SC_NPROCESSORS_ONLN));
  threads = std::min(threads, cpu::processor_quota().value_or(threads));
  return policy.threads == 0 ? threads : std::min(threads, policy.threads);
}

std::string device_name(const abi::Region& region, TunedRoute route) {
  if (route == TunedRoute::gpu) {
    const gpu::Device& device = region.program.device;
    return gpu::has_started(device) ? device.name : std::string();
  }
  const std::uint32_t threads = tuning_threads(region.policy);
  return host_cpu_level() + ", " + host_cpu_model() + ", " + std::to_string(threads) +
         (threads == 1 ? " thread" : " threads");
}

} // namespace perch
