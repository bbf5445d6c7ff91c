#include "client/cuda/device.h"

#include "client/device/gate.h"

#include <cstring>

namespace perch::cuda {
namespace {

using gpu::stop_if_exiting;

constexpr char canary_text[16] = "perch was here.";

Attempt<gpu::Scope> push_context(Device& device) {
  return check(device, device.driver.push_context(device.context), Fallback::driver_error,
               "pushing the context")
      .map([&] { return gpu::Scope(&device); });
}

Attempt<> plant_canary(Device& device) {
  const Attempt<gpu::Scope> scope = push_context(device);
  if (!scope)
    return fall_back(scope.error());
  return check(device, device.driver.allocate_pinned(&device.canary, sizeof canary_text, 0),
               Fallback::host_memory, "pinning memory")
      .map([&] { std::memcpy(device.canary, canary_text, sizeof canary_text); });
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
  char name[256] = {};
  int multiprocessors = 1;
  std::size_t memory_bytes = 0;
  const auto query = [&](int& value, DeviceAttribute attribute) {
    return check(device, driver.device_attribute(&value, attribute, handle), Fallback::driver_error,
                 "querying the GPU");
  };
  Attempt<> retained =
      check(device, driver.get_device(&handle, 0), Fallback::no_device, "finding a GPU")
          .and_then([&] {
            return check(device, driver.device_name(name, sizeof name - 1, handle), Fallback::driver_error,
                         "querying the GPU");
          })
          .and_then([&] { return query(device.major, DeviceAttribute::compute_capability_major); })
          .and_then([&] { return query(device.minor, DeviceAttribute::compute_capability_minor); })
          .and_then([&] { return query(multiprocessors, DeviceAttribute::multiprocessor_count); })
          .and_then([&] {
            return check(device, driver.total_memory(&memory_bytes, handle), Fallback::driver_error,
                         "querying the GPU");
          })
          .and_then([&] {
            device.name = name;
            device.multiprocessors = multiprocessors;
            device.memory_bytes = memory_bytes;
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

Attempt<> Device::open() {
  return start_driver(*this).and_then([&] { return open_device(*this); });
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

// While the host captures a graph, allocating or waiting on any other thread would otherwise spoil that
// capture.
void Device::adopt_thread() {
  CaptureMode mode = CaptureMode::relaxed;
  if (const Activity::Ticket ticket = gpu::enter_driver(); ticket && driver.exchange_capture_mode)
    note(*this, driver.exchange_capture_mode(&mode));
}

Attempt<> Device::enter() {
  Attempt<gpu::Scope> scope = push_context(*this);
  if (!scope)
    return fall_back(scope.error());
  unsigned type = 0;
  const Status status =
      driver.pointer_attribute(&type, PointerAttribute::memory_type, reinterpret_cast<Address>(canary));
  // After a reset, the driver is likely to give the same address to one of the host's own allocations.
  const bool reused = status == Status::success &&
                      (type != memory_type_host || std::memcmp(canary, canary_text, sizeof canary_text) != 0);
  if (status == Status::invalid_value || reused) {
    lost = true;
    return fall_back(Fallback::device_lost, "the host has reset the context");
  }
  return check(*this, status, Fallback::driver_error, "checking the context").map([&] {
    [[maybe_unused]] const gpu::Device* entered = scope->release(); // Until `leave`.
  });
}

void Device::leave() noexcept {
  // A pop that fails and names no context has left ours current, so it gets a second try.
  CUctx_st* popped = nullptr;
  if (driver.pop_context(&popped) != Status::success && !popped)
    note(*this, driver.pop_context(&popped));
}

} // namespace perch::cuda
