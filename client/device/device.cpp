#include "client/device/device.h"

#include "client/device/gate.h"
#include "client/guest/process.h"

namespace perch::gpu {

std::optional<Fallback> known_obstacle(const Device& device) {
  // Even if libperch had not started the driver before the fork, the host may have.
  if (fork_depth() > 0)
    return Fallback::forked;
  if (gate_is_closed())
    return Fallback::exiting;
  if (device.start.state == Preparation::failed)
    return device.start.setback.reason;
  if (device.lost)
    return Fallback::device_lost;
  return std::nullopt;
}

Attempt<> start(Device& device) {
  if (device.start.claim())
    device.start.complete([&] {
      close_gate_at_exit();
      return device.open();
    });
  wait_while(device.start.state, Preparation::running);
  return has_started(device) ? Attempt<>() : fall_back(device.start.setback);
}

Attempt<Scope> enter(Device& device) {
  return device.enter().map([&] { return Scope(&device); });
}

Attempt<PointerFacts> describe_pointer(Device& device, std::uint64_t address) {
  const Activity::Ticket ticket = enter_driver();
  if (!ticket)
    return fall_back(Fallback::exiting);
  return enter(device).and_then([&](const Scope&) { return device.describe(address); });
}

} // namespace perch::gpu
