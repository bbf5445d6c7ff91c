// One call's use of the device.
#pragma once

#include "client/device/program.h"

namespace perch::gpu {

/// Belongs to one thread. Destroying the session waits for what is queued, gives its memory to the pool and
/// restores the host's context.
class Session {
public:
  /// For a started device.
  Session(Device& device, const MemoryLimits& limits)
      : device_(device), limits_{limits.device_pool, std::min(limits.pinned, device.largest_block)} {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Comes first.
  Attempt<> open(LaneOptions options = {});
  Lane& lane() { return *lane_.front(); }

  /// The address is a multiple of 256, and the memory holds old data. With an `owner`, it outlives the
  /// session.
  Attempt<std::uint64_t> allocate(std::uint64_t bytes, Blocks* owner = nullptr);
  void release(Blocks& blocks) noexcept { blocks_.splice(blocks_.end(), blocks); }

  /// Host memory that the device copies from and to without waiting for the host. Pinning is slow, so it is
  /// best left until the device is known to have room.
  Attempt<std::byte*> pin(std::uint64_t bytes);

  const Effort& effort() const { return effort_; }
  const MemoryLimits& limits() const { return limits_; }

private:
  Attempt<std::uint64_t> take(Memory memory, std::uint64_t bytes, Blocks& owner);

  Device& device_;
  MemoryLimits limits_;
  Activity::Ticket ticket_;
  Scope scope_;
  Lanes lane_; // One, once it is open.
  Blocks blocks_;
  Effort effort_;
};

/// Frees the memory and lanes that no call is using. Never starts the driver.
void trim(Device& device);

} // namespace perch::gpu
