#include "client/runtime/profit.h"

#include "client/runtime/array.h"

namespace perch {
namespace {

// Round figures for one core and a mid-range card on PCIe. They are estimates, not measurements.
constexpr double cpu_operations_per_second = 6e9;    // Superscalar, and partly vectorised.
constexpr double thread_operations_per_second = 1e8; // One GPU thread waits out every latency.
constexpr double concurrent_threads = 1e4;           // More than these only queue.
constexpr double bytes_per_second = 4e9;             // Through the staging buffer, then over the bus.
constexpr double seconds_per_call = 50e-6;
constexpr double seconds_per_allocation = 100e-6;
constexpr double seconds_per_launch = 5e-6;

// The work is an upper estimate, so a close call stays on the CPU.
constexpr double required_gain = 1.5;

} // namespace

Traffic estimate_traffic(const RegionInfo& region, const abi::Array* arrays) {
  Traffic traffic;
  for (std::size_t i = 0; i < region.arrays.size(); ++i) {
    const ArrayView array = view_of(region, arrays, i);
    const double size = array.info.element_size;
    const double mask = array.info.masked ? 1 : 0;
    if (array.info.role != ArrayRole::watched)
      traffic.allocations += 1 + mask;
    if (array.moves(sent_box))
      traffic.bytes_to_device += array.elements(sent_box) * size;
    if (array.moves(written_box))
      traffic.bytes_to_host += array.elements(written_box) * (size + mask);
  }
  return traffic;
}

std::optional<Fallback> check_profit(std::span<const abi::Work> kernels, const Traffic& traffic) {
  double cpu_seconds = 0;
  const double fixed_seconds = seconds_per_call + traffic.allocations * seconds_per_allocation;
  double gpu_seconds = fixed_seconds + (traffic.bytes_to_device + traffic.bytes_to_host) / bytes_per_second;
  for (const abi::Work& kernel : kernels) {
    const double threads = std::clamp(kernel.threads, 1.0, concurrent_threads);
    cpu_seconds += kernel.operations / cpu_operations_per_second;
    gpu_seconds +=
        kernel.launches * seconds_per_launch + kernel.operations / (threads * thread_operations_per_second);
  }
  if (gpu_seconds * required_gain < cpu_seconds)
    return std::nullopt;
  return cpu_seconds <= fixed_seconds * required_gain ? Fallback::too_small : Fallback::unprofitable;
}

} // namespace perch
