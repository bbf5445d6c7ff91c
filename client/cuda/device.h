// The first GPU of one driver, in its primary context. Any thread may call anything here.
#pragma once

#include "client/cuda/driver.h"
#include "client/cuda/lane.h"
#include "client/cuda/pool.h"
#include "client/guest/sync.h"
#include "client/runtime/fallback.h"

#include <optional>

namespace perch::cuda {

/// Something that is prepared once, in the background. What it makes may be read once `state` is `ready`, and
/// `setback` once it is `failed`.
struct Preparation {
  enum : std::uint32_t { idle, running, ready, failed };
  Word state = idle;
  Setback setback;

  /// True for the one caller that is to do the work.
  bool claim();

  /// Runs the work, which may throw, and wakes those who wait.
  void complete(const auto& work) noexcept {
    try {
      Attempt<> result = work();
      if (result)
        return store_and_wake(state, ready);
      setback = std::move(result.error());
    } catch (...) {
      setback = {Fallback::host_memory};
    }
    store_and_wake(state, failed);
  }
};

struct Device {
  std::string library;
  Preparation start;
  Driver driver;
  CUctx_st* context = nullptr;
  char name[256] = {};
  int major = 0; // The compute capability.
  int minor = 0;
  int multiprocessors = 1;
  std::size_t memory_bytes = 0;
  void* canary = nullptr; // Pinned memory that goes, with all our handles, if the host resets the context.
  std::atomic<bool> lost = false;
  Pool pool;
  std::list<Lane> idle_lanes; // Under lock_state. The latest comes first.
};

/// One for each library, for the life of the process. Does not touch the driver.
Device& find_device(const std::string& library);

/// Why the device is known to be of no use, if it is. Cheap, and does not touch the driver.
std::optional<Fallback> known_obstacle(const Device& device);

/// Starts the driver, or waits for the thread that is doing so. Needs a ticket from enter_driver.
Attempt<> start(Device& device);

/// The one place where a driver's code becomes a reason. A sticky error retires the device.
Attempt<> check(Device& device, Status status, Fallback reason, std::string_view action);

/// For a call that only gives something back, and whose failure costs nothing else.
void note(Device& device, Status status) noexcept;

/// For a thread of libperch's own, on a started device. While the host captures a graph, allocating or
/// waiting on any other thread would otherwise spoil that capture.
void spare_host_captures(Device& device);

struct PopContext {
  void operator()(Device* device) const noexcept;
};
using ContextScope = std::unique_ptr<Device, PopContext>;

/// Makes a started device's context current. Dropping the result, on the same thread, restores the host's.
Attempt<ContextScope> enter_context(Device& device);

} // namespace perch::cuda
