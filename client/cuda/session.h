// One call's use of the device.
#pragma once

#include "client/cuda/program.h"

namespace perch::cuda {

/// What a session has cost beyond its copies and kernels, and saved.
struct Effort {
  std::uint64_t allocations = 0; // Of device or pinned memory, where the pool had none.
  std::uint64_t graph_launches = 0;
  std::uint64_t replayed_launches = 0; // The kernels in those graphs.
  double setup_seconds = 0;            // Spent on what later calls will find ready.
};

/// Belongs to one thread. Work is known to have succeeded only once `wait` has. Destroying the session waits
/// for what is queued, gives its memory to the pool and restores the host's context.
class Session {
public:
  Session(Device& device, const MemoryLimits& limits) : device_(device), limits_(limits) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Comes first, and needs a started device. All work is done in order, unless `overlap` is set: then
  /// uploads, kernels and downloads are each in order, and only `order` relates them.
  Attempt<> open(bool overlap = false);

  /// The address is a multiple of 256, and the memory holds old data. With an `owner`, it outlives the
  /// session.
  Attempt<std::uint64_t> allocate(std::uint64_t bytes, Blocks* owner = nullptr);
  void release(Blocks& blocks) noexcept { blocks_.splice(blocks_.end(), blocks); }

  /// Host memory that the device copies from and to without waiting for the host. Pinning is slow, so it is
  /// best left until the device is known to have room.
  Attempt<std::byte*> pin(std::uint64_t bytes);

  /// These two are uploads.
  Attempt<> clear(std::uint64_t address, std::uint64_t bytes);
  Attempt<> send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes);

  /// Notes that the uploads so far are all that read a slot of the staging ring, and waits for them.
  Attempt<> close_slot(std::size_t slot);
  Attempt<> wait_for_slot(std::size_t slot);

  /// The driver may not get the launch until `flush`, or any later step that is not an upload.
  Attempt<> launch(const Program& program, std::size_t kernel, const Shape& shape,
                   const std::uint64_t* arguments);
  Attempt<> flush();
  void forgo_graphs() { use_graphs_ = false; }

  /// For a kernel with parameters of any size, or dynamic shared memory. It is never part of a graph.
  Attempt<> launch_now(CUfunc_st* function, std::string_view name, const Shape& shape, unsigned shared_bytes,
                       void** parameters);

  /// Into memory that is not pinned, this may wait for the copy.
  Attempt<> receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes);

  /// What `later` is given from now on waits for what `earlier` has been given.
  Attempt<> order(Stream earlier, Stream later);

  /// Around the launches that `kernel_seconds`, after `wait`, is to measure on the device.
  Attempt<> start_clock() { return record(lane().kernels_started, Stream::kernels, true); }
  Attempt<> stop_clock() { return record(lane().kernels_ended, Stream::kernels, true); }
  std::optional<double> kernel_seconds();

  Attempt<> wait();

  const Effort& effort() const { return effort_; }
  const MemoryLimits& limits() const { return limits_; }

private:
  Lane& lane() { return lane_.front(); }
  CUstream_st* use(Stream stream);
  Attempt<> queued(Status status, Fallback reason, std::string_view action);
  Attempt<> record(CUevent_st*& event, Stream stream, bool timed = false);
  Attempt<std::uint64_t> take(Memory memory, std::uint64_t bytes, Blocks& owner);
  Attempt<> launch_one_by_one();
  Status synchronize() noexcept;

  Device& device_;
  MemoryLimits limits_;
  Activity::Ticket ticket_;
  ContextScope context_;
  std::list<Lane> lane_;
  Blocks blocks_;
  bool overlap_ = false;
  bool use_graphs_ = true;
  std::array<bool, stream_count> busy_{}; // The stream may hold unfinished work.
  Effort effort_;
};

/// Frees the memory, streams and graphs that no call is using. Never starts the driver.
void trim(Device& device);

} // namespace perch::cuda
