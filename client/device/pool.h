// Device and pinned memory that calls hand on to each other, because allocating takes longer than a small
// call, and freeing waits for the whole device. Any thread may call anything here, in the device's scope.
#pragma once

#include "client/guest/sync.h"
#include "client/runtime/fallback.h"

#include <list>
#include <optional>

namespace perch::gpu {

class Device;

enum class Memory { device, pinned };

struct MemoryLimits {
  std::optional<std::uint64_t> device_pool; // Idle bytes. By default a quarter of the device's memory.
  std::uint64_t pinned = 256U << 20;        // Bytes for one call, and idle bytes.
};

/// One allocation of the driver's. Blocks are never split, so that each array keeps bounds of its own.
struct Block {
  Memory memory = Memory::device;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t serial = 0; // The order of allocation.
  Clock::time_point idle_since;
};

/// A list, so that giving blocks back cannot fail.
using Blocks = std::list<Block>;

struct Pool {
  Blocks idle; // Under lock_state. The latest comes first.
  std::atomic<std::uint64_t> allocations = 0;
};

/// Moves an idle block of about this size to the end of `held`, if there is one. It holds old data. A call
/// that asks for the same sizes again gets the same blocks.
bool reuse_block(Device& device, Memory memory, std::uint64_t bytes, Blocks& held);

/// Adds a new block to the end of `held`. It frees the idle ones before it reports that there is no room.
Attempt<> allocate_block(Device& device, Memory memory, std::uint64_t bytes, Blocks& held);

/// For blocks that no queued work uses. Then frees those beyond the limits, or long idle.
void give_back(Device& device, Blocks& held, const MemoryLimits& limits) noexcept;

void free_blocks(Device& device, Blocks& held) noexcept;

/// False if there were none.
bool free_idle_blocks(Device& device, Memory memory) noexcept;

} // namespace perch::gpu
