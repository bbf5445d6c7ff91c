// The driver's queues that one call needs for itself, and the next may use again.
#pragma once

#include "client/runtime/fallback.h"
#include "client/runtime/shape.h"

#include <list>
#include <memory>
#include <span>

namespace perch::gpu {

struct Program;

enum class Stream { kernels, uploads, downloads };

/// The parts of the staging ring. One is filled while the others cross.
inline constexpr std::size_t ring_slots = 4;

/// What a call has cost beyond its copies and kernels, and saved.
struct Effort {
  std::uint64_t allocations = 0; // Of device or pinned memory, where the pool had none.
  std::uint64_t graph_launches = 0;
  std::uint64_t replayed_launches = 0; // The kernels in those graphs.
  double setup_seconds = 0;            // Spent on what later calls will find ready.
};

struct LaneOptions {
  /// Uploads, kernels and downloads are each in order, and only `order` relates them. Otherwise all is.
  bool overlap = false;
  bool replay = true; // Launches that come again may be handed to the driver as one.
};

struct Launch {
  const Program& program;
  std::size_t kernel;
  Shape shape;
  const std::uint64_t* arguments; // KernelInfo::parameters of them.
  /// Parallels KernelInfo::buffers: any address inside that buffer, or 0 if there is none.
  std::span<const std::uint64_t> buffers;
};

/// Belongs to one thread, which is in the device's scope, even to destroy it. Work is known to have succeeded
/// only once `wait` has.
class Lane {
public:
  Lane() = default;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  virtual ~Lane() = default;

  /// Comes first in each call. `effort` lasts until `drain`.
  virtual Attempt<> begin(LaneOptions options, Effort& effort) = 0;

  /// These two are uploads.
  virtual Attempt<> clear(std::uint64_t address, std::uint64_t bytes) = 0;
  virtual Attempt<> send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) = 0;

  /// Notes that the uploads so far are all that read a slot of the staging ring, and waits for them.
  virtual Attempt<> close_slot(std::size_t slot) = 0;
  virtual Attempt<> wait_for_slot(std::size_t slot) = 0;

  /// The device may not get the launch until `flush`, or any later step that is not an upload.
  virtual Attempt<> launch(const Launch& launch) = 0;
  virtual Attempt<> flush() = 0;

  /// Into memory that is not pinned, this may wait for the copy.
  virtual Attempt<> receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes) = 0;

  /// What `later` is given from now on waits for what `earlier` has been given.
  virtual Attempt<> order(Stream earlier, Stream later) = 0;

  /// Around the launches that `kernel_seconds`, after `wait`, is to measure on the device.
  virtual Attempt<> start_clock() = 0;
  virtual Attempt<> stop_clock() = 0;
  virtual std::optional<double> kernel_seconds() = 0;

  virtual Attempt<> wait() = 0;

  /// Comes last, even after a failure, and waits for what the driver has been given. False if the lane and
  /// the call's memory are not fit for another call.
  virtual bool drain() noexcept = 0;
};

/// A list, so that giving a lane back cannot fail.
using Lanes = std::list<std::unique_ptr<Lane>>;

} // namespace perch::gpu
