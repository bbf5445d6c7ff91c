#include "client/route/model.h"

#include <algorithm>
#include <cmath>

namespace perch {
namespace {

constexpr double seconds_to_start_cpu_code = 0.3e-6;
constexpr double seconds_to_wake_threads = 20e-6;
constexpr double seconds_per_fork = 1e-6;

// A kernel's traffic in device memory is at most its arrays once for each launch, and at most this.
constexpr double bytes_per_operation = 4;

double seconds(double amount, std::uint64_t per_second) {
  return amount / static_cast<double>(per_second);
}

double from_nanoseconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

} // namespace

double predict_cpu(const Demand& demand, const Rates& rates, Route route, std::uint32_t threads) {
  const double fetch = seconds(demand.bytes_to_cpu, rates.gpu.bytes_to_host_per_second);
  const double compute = seconds(demand.operations, rates.cpu.operations_per_second);
  const double copied = route == Route::original ? 0 : 2 * demand.bytes_shadowed; // Read, and written.
  const double memory = seconds(demand.bytes_touched + copied, rates.cpu.bytes_per_second);
  if (route == Route::original)
    return fetch + compute + memory;
  const double speed = std::max(demand.speed_percent, 100U) / 100.0;
  if (route == Route::serial)
    return fetch + seconds_to_start_cpu_code + compute / speed + memory;
  // Cores share the way to memory, so that part gains less from them.
  const double shared = demand.operations > 0 ? std::min(demand.threaded / demand.operations, 1.0) : 0;
  const auto spread = [&](double time, double ways) { return time * (1 - shared + shared / ways); };
  return fetch + seconds_to_wake_threads + demand.forks * seconds_per_fork +
         spread(compute / speed, threads) + spread(memory, std::sqrt(threads));
}

GpuTime predict_gpu(const Demand& demand, const Rates& rates) {
  const GpuRates& gpu = rates.gpu;
  GpuTime time{.call = from_nanoseconds(gpu.nanoseconds_per_call),
               .transfers = seconds(demand.bytes_to_device, gpu.bytes_to_device_per_second) +
                            seconds(demand.bytes_to_host, gpu.bytes_to_host_per_second)};
  for (const abi::Work& kernel : demand.kernels) {
    const double traffic =
        std::min(kernel.launches * demand.bytes_held, kernel.operations * bytes_per_operation);
    time.launches += kernel.launches * from_nanoseconds(gpu.nanoseconds_per_launch);
    time.kernels += std::max(
        {seconds(kernel.operations, gpu.operations_per_second),
         seconds(kernel.operations / std::max(kernel.threads, 1.0), gpu.thread_operations_per_second),
         seconds(traffic, gpu.device_bytes_per_second)});
  }
  return time;
}

bool is_too_small_for_gpu(const Demand& demand, const Rates& rates) {
  return predict_cpu(demand, rates, Route::original) <=
         from_nanoseconds(rates.gpu.nanoseconds_per_call) * required_gpu_gain;
}

// An operation may be a call of a math function, and take many times as long as most.
bool is_too_small_for_threads(const Demand& demand, const Rates& rates) {
  return seconds(demand.threaded, rates.cpu.operations_per_second) < seconds_to_wake_threads / 2;
}

} // namespace perch
