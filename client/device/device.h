// All that libperch asks of a GPU's API: a Device, which all threads share, and a Lane (lane.h), which is one
// call's. client/cuda and client/opencl each supply the two. The pool, sessions, and loading in the
// background are written once, on top of them.
#pragma once

#include "client/device/lane.h"
#include "client/device/pointer.h"
#include "client/device/pool.h"
#include "client/device/preparation.h"
#include "client/device/selection.h"

namespace perch::gpu {

struct Image;

/// Any thread may call anything here. The virtual functions need a ticket from enter_driver, and those after
/// `enter` need its scope.
class Device {
public:
  explicit Device(Api api) : api(api) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Starts the driver, and fills in the name and sizes. It is called once.
  virtual Attempt<> open() = 0;

  /// For a thread of libperch's own, before it uses a started device. It takes its own ticket.
  virtual void adopt_thread() {}

  /// Makes the device this thread's until `leave`, for an API that has such a notion.
  virtual Attempt<> enter() { return {}; }
  virtual void leave() noexcept {}

  /// Sets the block's address. Fails with device_memory or host_memory if there is no room.
  virtual Attempt<> allocate(Block& block) = 0;
  virtual void deallocate(const Block& block) noexcept = 0;

  /// An API whose memory has no addresses knows only the host's.
  virtual Attempt<PointerFacts> describe(std::uint64_t /*address*/) { return PointerFacts{}; }

  /// Sets the program's image. It may take seconds.
  virtual Attempt<> load(Program& program) = 0;
  virtual void unload(Image& image) noexcept = 0;

  virtual std::unique_ptr<Lane> new_lane() = 0;

  const Api api;
  Preparation start;
  std::string name; // This and the next three may be read once it has started.
  std::uint32_t multiprocessors = 1;
  std::uint64_t memory_bytes = 0;
  std::uint64_t largest_block = UINT64_MAX;
  std::atomic<bool> lost = false;
  Pool pool;
  Lanes idle_lanes; // Under lock_state. The latest comes first.
};

inline bool has_started(const Device& device) {
  return device.start.state == Preparation::ready;
}

/// Why the device is known to be of no use, if it is. Cheap, and does not touch the driver.
std::optional<Fallback> known_obstacle(const Device& device);

/// Starts the driver, or waits for the thread that is doing so. Needs a ticket from enter_driver.
Attempt<> start(Device& device);

struct Leave {
  void operator()(Device* device) const noexcept { device->leave(); }
};
using Scope = std::unique_ptr<Device, Leave>;

/// Enters a started device. Dropping the result, on the same thread, restores the host's context.
Attempt<Scope> enter(Device& device);

/// Needs a started device.
Attempt<PointerFacts> describe_pointer(Device& device, std::uint64_t address);

} // namespace perch::gpu
