#include "client/cuda/session.h"

#include "client/cuda/gate.h"
#include "client/guest/process.h"

#include <algorithm>
#include <bit>

namespace perch::cuda {
namespace {

// Pinned memory is lost to the rest of the machine, so only this much is kept between calls.
constexpr std::uint64_t most_idle_bytes = 256U << 20;
constexpr std::size_t most_idle_lanes = 16;
constexpr std::uint64_t least_staging_bytes = 64U << 10;

/// The smallest idle lane that is large enough, or else the largest, or else an empty one.
Lane take_lane(Device& device, std::uint64_t bytes) {
  const auto lock = lock_state();
  std::vector<Lane>& lanes = device.idle_lanes;
  lanes.reserve(most_idle_lanes); // So that giving one back cannot fail.
  if (lanes.empty())
    return {};
  auto best = std::ranges::lower_bound(lanes, bytes, {}, &Lane::staging_bytes);
  if (best == lanes.end())
    --best;
  const Lane lane = *best;
  lanes.erase(best);
  return lane;
}

/// Rounds up by an eighth at most, so that calls that grow slowly do not pin anew each time.
std::uint64_t with_headroom(std::uint64_t bytes) {
  const std::uint64_t step = std::max(std::bit_floor(bytes) / 8, least_staging_bytes);
  return (bytes + step - 1) / step * step;
}

} // namespace

Session::~Session() {
  if (!context_)
    return;
  const Driver& driver = device_.driver;
  if (busy_) {
    const Status status = driver.synchronize(lane_.stream);
    note(device_, status);
    busy_ = status != Status::success;
  }
  for (const Address address : allocations_)
    note(device_, driver.deallocate(address));
  if (keep_lane())
    return;
  if (lane_.staging)
    note(device_, driver.deallocate_pinned(lane_.staging));
  if (lane_.stream)
    note(device_, driver.destroy_stream(lane_.stream));
}

bool Session::keep_lane() noexcept {
  if (!lane_.stream || busy_ || device_.lost)
    return false;
  const auto lock = lock_state();
  std::vector<Lane>& lanes = device_.idle_lanes;
  std::uint64_t bytes = lane_.staging_bytes;
  for (const Lane& lane : lanes)
    bytes += lane.staging_bytes;
  if (lanes.size() == most_idle_lanes || bytes > most_idle_bytes)
    return false;
  lanes.insert(std::ranges::lower_bound(lanes, lane_.staging_bytes, {}, &Lane::staging_bytes), lane_);
  return true;
}

Attempt<> Session::open(std::uint64_t staging_bytes) {
  ticket_ = enter_driver();
  if (!ticket_)
    return fall_back(Fallback::exiting);
  Attempt<ContextScope> scope = enter_context(device_);
  if (!scope)
    return fall_back(scope.error());
  context_ = std::move(*scope);

  staging_bytes_ = staging_bytes;
  lane_ = take_lane(device_, staging_bytes);
  if (lane_.stream)
    return {};
  CUstream_st* stream = nullptr;
  const Status status = device_.driver.create_stream(&stream, stream_non_blocking);
  return check(device_, status, Fallback::driver_error, "creating a stream").map([&] {
    lane_.stream = stream;
  });
}

Attempt<> Session::pin_staging() {
  const Driver& driver = device_.driver;
  if (lane_.staging_bytes >= staging_bytes_)
    return {};
  if (lane_.staging)
    note(device_, driver.deallocate_pinned(lane_.staging));
  lane_ = {lane_.stream};
  void* staging = nullptr;
  const std::uint64_t bytes = with_headroom(staging_bytes_);
  return check(device_, driver.allocate_pinned(&staging, bytes, 0), Fallback::host_memory, "pinning memory")
      .map([&] { lane_ = {lane_.stream, staging, bytes}; });
}

Attempt<std::uint64_t> Session::allocate(std::uint64_t bytes) {
  allocations_.reserve(allocations_.size() + 1);
  Address address = 0;
  const Status status = device_.driver.allocate(&address, bytes);
  if (status == Status::success)
    allocations_.push_back(address);
  return check(device_, status, Fallback::driver_error, "allocating").map([&] {
    return std::uint64_t{address};
  });
}

Attempt<> Session::queue(Status status, Fallback reason, std::string_view action) {
  busy_ = true;
  if (gate_is_closed())
    return fall_back(Fallback::exiting);
  return check(device_, status, reason, action);
}

Attempt<> Session::clear(std::uint64_t address, std::uint64_t bytes) {
  return queue(device_.driver.fill(address, 0, bytes, lane_.stream), Fallback::transfer_failed,
               "clearing device memory");
}

Attempt<> Session::send(std::uint64_t address, const std::byte* staged, std::uint64_t bytes) {
  return queue(device_.driver.send(address, staged, bytes, lane_.stream), Fallback::transfer_failed,
               "copying to the device");
}

Attempt<> Session::receive(std::byte* staged, std::uint64_t address, std::uint64_t bytes) {
  return queue(device_.driver.receive(staged, address, bytes, lane_.stream), Fallback::transfer_failed,
               "copying from the device");
}

Attempt<> Session::launch(std::size_t kernel, const Shape& shape, const std::uint64_t* arguments) {
  const KernelInfo& info = program_.region.kernels[kernel];
  parameters_.resize(info.parameters);
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    parameters_[i] = const_cast<std::uint64_t*>(arguments + i);
  const auto& [grid, block] = shape;
  return queue(device_.driver.launch(program_.kernels[kernel].function, grid[0], grid[1], grid[2], block[0],
                                     block[1], block[2], 0, lane_.stream, parameters_.data(), nullptr),
               Fallback::launch_failed, info.name);
}

Attempt<> Session::wait() {
  const Status status = device_.driver.synchronize(lane_.stream);
  busy_ = status != Status::success;
  return check(device_, status, Fallback::launch_failed, "running the kernels");
}

} // namespace perch::cuda
