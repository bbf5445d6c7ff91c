#include "client/route/measure.h"

#include "client/device/gate.h"
#include "client/device/session.h"
#include "client/guest/process.h"
#include "client/runtime/region.h"

#include <thread>

namespace perch {
namespace {

constexpr double worthwhile_seconds = 1e-3;

// The next region often follows at once, and a short program is better off never sharing a core with this.
constexpr std::chrono::milliseconds delay{100};

void once_in_background(std::atomic<bool>& claimed, const auto& work) {
  if (claimed.load(std::memory_order_relaxed) || fork_depth() > 0 || claimed.exchange(true))
    return;
  start_thread("perch-rates", [work] {
    std::this_thread::sleep_for(delay);
    if (const Activity::Ticket ticket = postpone_exit(); !is_exiting())
      work();
  });
}

void update_gpu(const abi::Region& region) {
  gpu::Device& device = region.program.device;
  device.adopt_thread();
  // An OpenCL driver may still be setting its compiler up when a kernel is first launched.
  const Activity::Ticket starting = device.api == gpu::Api::opencl ? gpu::note_driver_starting() : nullptr;
  const Attempt<GpuRates> rates = measure_gpu(region.policy, device.api);
  gpu::trim(device); // The host may have trimmed already, and knows nothing of these blocks.
  if (rates)
    region.machine.update(device.name, *rates);
  else
    region.policy.log.write(LogLevel::info, "cannot measure the GPU's rates: " + rates.error().detail);
}

} // namespace

std::uint64_t rate_of(double amount, double seconds) {
  return static_cast<std::uint64_t>(std::clamp(amount / std::max(seconds, 1e-9), 1.0, 1e18));
}

void measure_after(const abi::Region& region, Route route, double seconds) {
  Machine& machine = region.machine;
  if (route == Route::gpu && region.program.device.name != machine.known().gpu_name)
    once_in_background(machine.gpu_claimed,
                       [&region, owner = region.program.owner.lock()] { update_gpu(region); });
  if (seconds >= worthwhile_seconds && !machine.known().cpu_measured)
    once_in_background(machine.cpu_claimed, [&machine] { machine.update(measure_cpu()); });
}

} // namespace perch
