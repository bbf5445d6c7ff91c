#include "client/cuda/session.h"

#include "client/cuda/gate.h"
#include "client/guest/process.h"

#include <algorithm>
#include <bit>

namespace perch::cuda {
namespace {

constexpr std::uint64_t least_pinned_bytes = 4096;

/// Rounds up by an eighth at most, so that calls that grow slowly do not pin anew each time.
std::uint64_t with_headroom(std::uint64_t bytes) {
  const std::uint64_t step = std::max(std::bit_floor(bytes) / 8, least_pinned_bytes);
  return (bytes + step - 1) / step * step;
}

void free_all_idle(Device& device) noexcept {
  free_idle_blocks(device, Memory::device);
  free_idle_blocks(device, Memory::pinned);
  destroy_idle_lanes(device);
}

} // namespace

Session::~Session() {
  if (!context_)
    return;
  if (synchronize() == Status::success && !device_.lost) {
    give_back(device_, blocks_, limits_);
    give_back(device_, lane_);
  } else {
    free_blocks(device_, blocks_);
    destroy_lanes(device_, lane_);
  }
  if (device_.lost)
    free_all_idle(device_);
}

Attempt<> Session::open(bool overlap) {
  ticket_ = enter_driver();
  if (!ticket_)
    return fall_back(Fallback::exiting);
  Attempt<ContextScope> scope = enter_context(device_);
  if (!scope)
    return fall_back(scope.error());
  context_ = std::move(*scope);

  overlap_ = overlap;
  lane_ = take_lane(device_);
  for (CUstream_st*& stream : std::span(lane().streams).first(overlap ? stream_count : 1)) {
    if (stream)
      continue;
    CUstream_st* created = nullptr;
    const Status status = device_.driver.create_stream(&created, stream_non_blocking);
    if (status != Status::success)
      return check(device_, status, Fallback::driver_error, "creating a stream");
    stream = created;
  }
  return {};
}

Attempt<std::uint64_t> Session::take(Memory memory, std::uint64_t bytes, Blocks& owner) {
  if (!reuse_block(device_, memory, bytes, owner)) {
    const Clock::time_point start = Clock::now();
    if (const Attempt<> allocated = allocate_block(device_, memory, bytes, owner); !allocated)
      return fall_back(allocated.error());
    ++effort_.allocations;
    effort_.setup_seconds += std::chrono::duration<double>(Clock::now() - start).count();
  }
  return owner.back().address;
}

Attempt<std::uint64_t> Session::allocate(std::uint64_t bytes, Blocks* owner) {
  return take(Memory::device, bytes, owner ? *owner : blocks_);
}

Attempt<std::byte*> Session::pin(std::uint64_t bytes) {
  // Headroom must not take the call past the limit, or the pool would not keep the block.
  std::uint64_t room = limits_.pinned;
  for (const Block& block : blocks_)
    room -= block.memory == Memory::pinned ? std::min(room, block.bytes) : 0;
  return take(Memory::pinned, std::max(bytes, std::min(with_headroom(bytes), room)), blocks_)
      .map([](std::uint64_t address) { return reinterpret_cast<std::byte*>(address); });
}

CUstream_st* Session::use(Stream stream) {
  const std::size_t index = overlap_ ? static_cast<std::size_t>(stream) : 0;
  busy_[index] = true;
  return lane().streams[index];
}

Attempt<> Session::queued(Status status, Fallback reason, std::string_view action) {
  if (gate_is_closed())
    return fall_back(Fallback::exiting);
  return check(device_, status, reason, action);
}

Attempt<> Session::record(CUevent_st*& event, Stream stream, bool timed) {
  if (stream == Stream::kernels)
    if (Attempt<> flushed = flush(); !flushed)
      return flushed;
  if (!event) {
    CUevent_st* created = nullptr;
    const Status status = device_.driver.create_event(&created, timed ? 0 : event_disable_timing);
    if (status != Status::success)
      return check(device_, status, Fallback::driver_error, "creating an event");
    event = created;
  }
  return queued(device_.driver.record(event, use(stream)), Fallback::driver_error, "recording an event");
}

Attempt<> Session::clear(std::uint64_t address, std::uint64_t bytes) {
  return queued(device_.driver.fill(address, 0, bytes, use(Stream::uploads)), Fallback::transfer_failed,
                "clearing device memory");
}

Attempt<> Session::send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) {
  return queued(device_.driver.send(address, staged, bytes, use(Stream::uploads)), Fallback::transfer_failed,
                "copying to the device");
}

Attempt<> Session::close_slot(std::size_t slot) {
  return record(lane().slot_sent[slot], Stream::uploads);
}

Attempt<> Session::wait_for_slot(std::size_t slot) {
  return queued(device_.driver.host_wait(lane().slot_sent[slot]), Fallback::transfer_failed,
                "copying to the device");
}

Attempt<> Session::receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes) {
  return flush().and_then([&] {
    return queued(device_.driver.receive(staged, address, bytes, use(Stream::downloads)),
                  Fallback::transfer_failed, "copying from the device");
  });
}

Attempt<> Session::order(Stream earlier, Stream later) {
  if (!overlap_)
    return {};
  return flush().and_then([&] { return record(lane().handover, earlier); }).and_then([&] {
    return queued(device_.driver.stream_wait(use(later), lane().handover, 0), Fallback::driver_error,
                  "ordering streams");
  });
}

Attempt<> Session::launch(const Program& program, std::size_t kernel, const Shape& shape,
                          const std::uint64_t* arguments) {
  const KernelInfo& info = program.region.kernels[kernel];
  Batch& batch = lane().batch;
  batch.launches.push_back(
      {program.kernels[kernel].function, info.name.c_str(), shape.grid, shape.block, info.parameters});
  batch.arguments.insert(batch.arguments.end(), arguments, arguments + info.parameters);
  return batch.is_full() ? flush() : Attempt<>();
}

Attempt<> Session::launch_now(CUfunc_st* function, std::string_view name, const Shape& shape,
                              unsigned shared_bytes, void** parameters) {
  const Triple& grid = shape.grid;
  const Triple& block = shape.block;
  return flush().and_then([&] {
    return queued(device_.driver.launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                        shared_bytes, use(Stream::kernels), parameters, nullptr),
                  Fallback::launch_failed, name);
  });
}

Attempt<> Session::launch_one_by_one() {
  lane().batch.point_at_arguments(lane().parameters);
  void** parameters = lane().parameters.data();
  for (const auto& [function, name, grid, block, count] : lane().batch.launches) {
    const Status status = device_.driver.launch(function, grid[0], grid[1], grid[2], block[0], block[1],
                                                block[2], 0, use(Stream::kernels), parameters, nullptr);
    if (Attempt<> launched = queued(status, Fallback::launch_failed, name); !launched)
      return launched;
    parameters += count;
  }
  return {};
}

Attempt<> Session::flush() {
  Batch& batch = lane().batch;
  if (batch.launches.empty())
    return {};
  CUgraphExec_st* const graph =
      use_graphs_ ? find_graph(device_, lane().graphs, batch, effort_.setup_seconds) : nullptr;
  if (graph) {
    ++effort_.graph_launches;
    effort_.replayed_launches += batch.launches.size();
  }
  Attempt<> launched = graph ? queued(device_.driver.launch_graph(graph, use(Stream::kernels)),
                                      Fallback::launch_failed, "launching a graph")
                             : launch_one_by_one();
  batch.launches.clear();
  batch.arguments.clear();
  return launched;
}

std::optional<double> Session::kernel_seconds() {
  float milliseconds = 0;
  const Status status =
      device_.driver.elapsed_time(&milliseconds, lane().kernels_started, lane().kernels_ended);
  note(device_, status);
  return status == Status::success ? std::optional(milliseconds / 1000.0) : std::nullopt;
}

Status Session::synchronize() noexcept {
  Status first_error = Status::success;
  for (std::size_t i = 0; i < stream_count; ++i) {
    const Status status = busy_[i] ? device_.driver.synchronize(lane().streams[i]) : Status::success;
    note(device_, status);
    busy_[i] = status != Status::success;
    if (first_error == Status::success)
      first_error = status;
  }
  return first_error;
}

Attempt<> Session::wait() {
  return flush().and_then(
      [&] { return check(device_, synchronize(), Fallback::launch_failed, "running the kernels"); });
}

void trim(Device& device) {
  if (device.start.state != Preparation::ready || known_obstacle(device))
    return;
  if (const auto lock = lock_state(); device.pool.idle.empty() && device.idle_lanes.empty())
    return;
  if (const Activity::Ticket ticket = enter_driver())
    if (const Attempt<ContextScope> scope = enter_context(device))
      free_all_idle(device);
}

} // namespace perch::cuda
