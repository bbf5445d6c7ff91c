#include "client/device/pool.h"

#include "client/device/device.h"
#include "client/guest/process.h"

namespace perch::gpu {
namespace {

constexpr std::chrono::seconds longest_idle{10};

/// Moves the idle blocks for which `unwanted` holds. It is asked about the latest first.
Blocks take_idle(Pool& pool, const auto& unwanted) {
  Blocks taken;
  const auto lock = lock_state();
  for (auto next = pool.idle.begin(); next != pool.idle.end();)
    if (const auto block = next++; unwanted(*block))
      taken.splice(taken.end(), pool.idle, block);
  return taken;
}

} // namespace

bool reuse_block(Device& device, Memory memory, std::uint64_t bytes, Blocks& held) {
  // A small array in a large block would make the large array's next call allocate.
  const std::uint64_t most = bytes + bytes / 2;
  const auto lock = lock_state();
  Blocks& idle = device.pool.idle;
  auto best = idle.end();
  for (auto block = idle.begin(); block != idle.end(); ++block)
    if (block->memory == memory && block->bytes >= bytes && block->bytes <= most &&
        (best == idle.end() || std::tie(block->bytes, block->serial) < std::tie(best->bytes, best->serial)))
      best = block;
  if (best == idle.end())
    return false;
  held.splice(held.end(), idle, best);
  return true;
}

Attempt<> allocate_block(Device& device, Memory memory, std::uint64_t bytes, Blocks& held) {
  Blocks fresh{{.memory = memory, .bytes = bytes, .serial = ++device.pool.allocations}};
  Attempt<> allocated = device.allocate(fresh.front());
  const Fallback no_room = memory == Memory::device ? Fallback::device_memory : Fallback::host_memory;
  if (!allocated && allocated.error().reason == no_room && free_idle_blocks(device, memory))
    allocated = device.allocate(fresh.front());
  if (allocated)
    held.splice(held.end(), fresh);
  return allocated;
}

void give_back(Device& device, Blocks& held, const MemoryLimits& limits) noexcept {
  // Each search of the pool looks at all its blocks.
  constexpr std::size_t most_blocks = 512;
  const Clock::time_point now = Clock::now();
  for (Block& block : held)
    block.idle_since = now;
  auto lock = lock_state();
  device.pool.idle.splice(device.pool.idle.begin(), held);
  lock.unlock();

  std::uint64_t device_room = limits.device_pool.value_or(device.memory_bytes / 4);
  std::uint64_t pinned_room = limits.pinned;
  std::size_t count = 0;
  Blocks excess = take_idle(device.pool, [&](const Block& block) {
    std::uint64_t& room = block.memory == Memory::device ? device_room : pinned_room;
    if (block.bytes > room || now - block.idle_since > longest_idle || ++count > most_blocks)
      return true;
    room -= block.bytes;
    return false;
  });
  free_blocks(device, excess);
}

void free_blocks(Device& device, Blocks& held) noexcept {
  for (const Block& block : held)
    device.deallocate(block);
  held.clear();
}

bool free_idle_blocks(Device& device, Memory memory) noexcept {
  Blocks idle = take_idle(device.pool, [&](const Block& block) { return block.memory == memory; });
  const bool any = !idle.empty();
  free_blocks(device, idle);
  return any;
}

} // namespace perch::gpu
