#include "client/device/session.h"

#include "client/device/gate.h"
#include "client/guest/process.h"

#include <algorithm>
#include <bit>

namespace perch::gpu {
namespace {

constexpr std::uint64_t least_pinned_bytes = 4096;
constexpr std::size_t most_idle_lanes = 16;

/// Rounds up by an eighth at most, so that calls that grow slowly do not pin anew each time.
std::uint64_t with_headroom(std::uint64_t bytes) {
  const std::uint64_t step = std::max(std::bit_floor(bytes) / 8, least_pinned_bytes);
  return (bytes + step - 1) / step * step;
}

void free_all_idle(Device& device) noexcept {
  free_idle_blocks(device, Memory::device);
  free_idle_blocks(device, Memory::pinned);
  Lanes lanes; // Outlives the lock.
  const auto lock = lock_state();
  lanes.swap(device.idle_lanes);
}

} // namespace

Session::~Session() {
  if (lane_.empty())
    return;
  if (lane().drain() && !device_.lost) {
    give_back(device_, blocks_, limits_);
    if (const auto lock = lock_state(); device_.idle_lanes.size() < most_idle_lanes)
      device_.idle_lanes.splice(device_.idle_lanes.begin(), lane_);
  }
  free_blocks(device_, blocks_);
  lane_.clear();
  if (device_.lost)
    free_all_idle(device_);
}

Attempt<> Session::open(LaneOptions options) {
  ticket_ = enter_driver();
  if (!ticket_)
    return fall_back(Fallback::exiting);
  Attempt<Scope> scope = enter(device_);
  if (!scope)
    return fall_back(scope.error());
  scope_ = std::move(*scope);

  // The lane that was last given back has the graphs that a repeated call wants.
  if (const auto lock = lock_state(); !device_.idle_lanes.empty())
    lane_.splice(lane_.end(), device_.idle_lanes, device_.idle_lanes.begin());
  if (lane_.empty())
    lane_.push_back(device_.new_lane());
  return lane().begin(options, effort_);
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

void trim(Device& device) {
  if (!has_started(device) || known_obstacle(device))
    return;
  if (const auto lock = lock_state(); device.pool.idle.empty() && device.idle_lanes.empty())
    return;
  if (const Activity::Ticket ticket = enter_driver())
    if (const Attempt<Scope> scope = enter(device))
      free_all_idle(device);
}

} // namespace perch::gpu
