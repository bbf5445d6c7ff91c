// Ordering between blocks. A thread that fences and then writes a word atomically hands over its own earlier
// accesses, and those of its block from before the last barrier. So it does
// with the fences that other threads made before a barrier. A thread of a later block that reads the word
// atomically takes them, and so does its whole block at the next barrier.
#pragma once

#include "tests/sim/core/history.h"

#include <bitset>
#include <map>

namespace perch::sim {

struct Fence {
  uint64_t time = 0;
  uint64_t last_barrier = 0;
};

/// For one launch.
class Handovers {
public:
  void start_block() { taken.clear(); }
  /// `thread` is the one that fenced.
  void give(uint64_t address, uint32_t thread, uint64_t block_start, Fence fence);
  /// Likewise for the fences of several threads. They are given once between two barriers.
  void give_all(uint64_t address, uint64_t block_start, uint64_t last_barrier,
                const std::map<uint32_t, Fence>& fences);
  void take(uint64_t address, uint32_t thread, uint64_t time);

  /// For an access by an earlier block.
  bool is_ordered(Access earlier, uint32_t thread, uint64_t last_barrier) const;

private:
  struct Gift {
    uint64_t block_start;
    Fence fence;
    uint32_t thread;
  };

  struct Taking {
    uint64_t first_time;
    std::bitset<1024> threads;
  };

  std::map<uint64_t, std::vector<Gift>> given;  ///< By address, and then in the order of their blocks.
  std::map<uint64_t, uint64_t> all_given_after; ///< By address: the barrier.
  std::map<uint64_t, Taking> taken;             ///< By the running block.
};

} // namespace perch::sim
