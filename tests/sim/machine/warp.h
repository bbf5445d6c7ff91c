#pragma once

#include "tests/sim/core/fault.h"
#include "tests/sim/core/handover.h"
#include "tests/sim/machine/launch.h"

#include <bit>

namespace perch::sim {

/// What the warps of the running block have in common. One Block serves every block of a launch in turn.
struct Block {
  const Launch& launch;
  DeviceMemory& memory;
  Totals& totals;
  Footprint* footprint; ///< Null unless other work runs beside the launch.
  std::array<Lanes, block_special_count> specials{};
  std::vector<std::unique_ptr<Buffer>> shared; ///< By variable; null for those of other kernels.

  uint64_t launch_start = 0;
  uint64_t start = 0;
  uint64_t last_barrier = 0;
  /// bar.red: how many threads arrived at the last barrier with a true predicate, and how many in all.
  uint32_t true_votes = 0;
  uint32_t threads = 0;
  Handovers handovers;
  std::map<uint32_t, Fence> shared_fences; ///< By thread: those that a barrier has followed.

  /// Register files of finished frames. Reusing them keeps a kernel without barriers in the cache.
  std::vector<std::vector<Lanes>> spare_registers;
};

/// Lanes that are at the same instruction.
struct Path {
  uint32_t next;
  Mask lanes;
};

/// One call of a function, by the lanes that reached the call together.
struct Frame {
  const Function* function;
  const Call* call; ///< Null for the kernel.
  Mask callers;
  uint32_t local_base;
  std::vector<Lanes> registers;
  std::vector<Path> paths; ///< By rank. None is the running one.
};

struct LocalMemory {
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> written;
};

struct Warp {
  Block& block;
  uint32_t first_thread;
  Mask lanes;                           ///< Fewer than 32 in the last warp of some blocks.
  Mask running = 0;                     ///< Lanes that have not exited.
  Mask working = 0;                     ///< Lanes that have touched global memory.
  const Instruction* barrier = nullptr; ///< Where it waits for the rest of the block.

  std::vector<Frame> frames;
  Lanes* registers = nullptr;
  std::array<const Lanes*, 4> banks{};
  std::array<Lanes, warp_special_count> specials{};
  std::array<LocalMemory, warp_size> local;
  uint32_t local_top = 0;
  std::array<Meetings, warp_size> meetings{};
  std::array<Fence, warp_size> fences{}; ///< Each lane's last, of those that reach beyond the block.

  const Lanes& operator[](Operand operand) const {
    return banks[static_cast<size_t>(operand.bank)][operand.index];
  }
};

template <typename Visit>
void for_each_lane(Mask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

/// The lanes in which a predicate holds.
inline Mask lanes_where(const Warp& warp, Operand predicate) {
  const Lanes& values = warp[predicate];
  Mask lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    lanes |= static_cast<Mask>(values[lane] & 1) << lane;
  return predicate.negated ? ~lanes : lanes;
}

/// Puts the warp at the start of the kernel.
void start_warp(Warp& warp);

/// Runs until every lane has exited or the warp waits at a barrier.
void run_warp(Warp& warp);

/// "(1, 0, 0)" for thread 1 of the block.
std::string thread_name(const Block& block, uint32_t thread);

/// A violation by one thread at one instruction.
[[noreturn]] void violate_at(const Warp& warp, const Instruction& instruction, unsigned lane, Status status,
                             const std::string& message);

} // namespace perch::sim
