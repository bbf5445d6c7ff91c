#include "client/cuda/device.h"

#include "client/cuda/gate.h"
#include "client/guest/process.h"

#include <cstring>
#include <map>

namespace perch::cuda {
namespace {

constexpr char canary_text[16] = "perch was here.";

Attempt<ContextScope> push_context(Device& device) {
  return check(device, device.driver.push_context(device.context), Fallback::driver_error,
               "pushing the context")
      .map([&] { return ContextScope(&device); });
}

Attempt<> plant_canary(Device& device) {
  const Attempt<ContextScope> scope = push_context(device);
  if (!scope)
    return fall_back(scope.error());
  return check(device, device.driver.allocate_pinned(&device.canary, sizeof canary_text, 0),
               Fallback::host_memory, "pinning memory")
      .map([&] { std::memcpy(device.canary, canary_text, sizeof canary_text); });
}

/// After a step in which the driver sets itself up.
Attempt<> stop_if_exiting() {
  close_gate_at_exit();
  return gate_is_closed() ? fall_back(Fallback::exiting) : Attempt<>();
}

Attempt<> start_driver(Device& device) {
  const Result<Driver> loaded = load_driver(device.library);
  if (!loaded)
    return fall_back(Fallback::no_driver, loaded.error());
  device.driver = *loaded;
  return stop_if_exiting()
      .and_then([&] {
        const Status status = device.driver.init(0);
        return check(device, status, status == Status::no_device ? Fallback::no_device : Fallback::no_driver,
                     "cuInit");
      })
      .and_then(stop_if_exiting);
}

Attempt<> open_device(Device& device) {
  const Driver& driver = device.driver;
  int handle = 0;
  const auto query = [&](int& value, DeviceAttribute attribute) {
    return check(device, driver.device_attribute(&value, attribute, handle), Fallback::driver_error,
                 "querying the GPU");
  };
  Attempt<> retained =
      check(device, driver.get_device(&handle, 0), Fallback::no_device, "finding a GPU")
          .and_then([&] {
            return check(device, driver.device_name(device.name, sizeof device.name - 1, handle),
                         Fallback::driver_error, "querying the GPU");
          })
          .and_then([&] { return query(device.major, DeviceAttribute::compute_capability_major); })
          .and_then([&] { return query(device.minor, DeviceAttribute::compute_capability_minor); })
          .and_then([&] { return query(device.multiprocessors, DeviceAttribute::multiprocessor_count); })
          .and_then([&] {
            return check(device, driver.total_memory(&device.memory_bytes, handle), Fallback::driver_error,
                         "querying the GPU");
          })
          .and_then([&] {
            return check(device, driver.retain_context(&device.context, handle), Fallback::driver_error,
                         "retaining the context");
          });
  if (!retained)
    return retained;
  Attempt<> opened = stop_if_exiting().and_then([&] { return plant_canary(device); });
  if (!opened)
    driver.release_context(handle);
  return opened;
}

} // namespace

bool Preparation::claim() {
  std::uint32_t expected = idle;
  return state.compare_exchange_strong(expected, running);
}

Device& find_device(const std::string& library) {
  static constinit std::map<std::string, Device>* devices = nullptr;
  const auto lock = lock_state();
  if (!devices)
    devices = new std::map<std::string, Device>;
  if (const auto found = devices->find(library); found != devices->end())
    return found->second;
  std::string name = library;
  Device& device = (*devices)[library];
  device.library = std::move(name);
  return device;
}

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
      return start_driver(device).and_then([&] { return open_device(device); });
    });
  wait_while(device.start.state, Preparation::running);
  return device.start.state == Preparation::ready ? Attempt<>() : fall_back(device.start.setback);
}

void note(Device& device, Status status) noexcept {
  if (is_sticky(status))
    device.lost = true;
}

Attempt<> check(Device& device, Status status, Fallback reason, std::string_view action) {
  if (status == Status::success)
    return {};
  note(device, status);
  if (status == Status::out_of_memory && reason != Fallback::host_memory)
    reason = Fallback::device_memory;
  return fall_back(reason, std::string(action) + ": " + describe(device.driver, status));
}

void spare_host_captures(Device& device) {
  CaptureMode mode = CaptureMode::relaxed;
  if (const Activity::Ticket ticket = enter_driver(); ticket && device.driver.exchange_capture_mode)
    note(device, device.driver.exchange_capture_mode(&mode));
}

void PopContext::operator()(Device* device) const noexcept {
  // A pop that fails and names no context has left ours current, so it gets a second try.
  CUctx_st* popped = nullptr;
  if (device->driver.pop_context(&popped) != Status::success && !popped)
    note(*device, device->driver.pop_context(&popped));
}

Attempt<ContextScope> enter_context(Device& device) {
  Attempt<ContextScope> scope = push_context(device);
  if (!scope)
    return scope;
  unsigned type = 0;
  const Status status = device.driver.pointer_attribute(&type, PointerAttribute::memory_type,
                                                        reinterpret_cast<Address>(device.canary));
  // After a reset, the driver is likely to give the same address to one of the host's own allocations.
  const bool reused =
      status == Status::success &&
      (type != memory_type_host || std::memcmp(device.canary, canary_text, sizeof canary_text) != 0);
  if (status == Status::invalid_value || reused) {
    device.lost = true;
    return fall_back(Fallback::device_lost, "the host has reset the context");
  }
  if (Attempt<> alive = check(device, status, Fallback::driver_error, "checking the context"); !alive)
    return fall_back(alive.error());
  return scope;
}

} // namespace perch::cuda
