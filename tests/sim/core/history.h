// Race detection. Each byte remembers who touched it and when, on a clock that ticks at the start of each
// block and at each barrier, and is never reset. Blocks run one after another, so the time alone tells an
// access of an earlier launch (ordered) from one of an earlier block (unordered) and one before a barrier
// (ordered).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace perch::sim {

enum class Use : uint8_t { read, write, atomic_read, atomic_write, noncoherent_read };

struct Access {
  uint64_t time : 51;
  uint64_t thread : 10; ///< Within its block.
  Use use : 3;
};

/// When each lane of a warp last met one particular lane in bar.warp.sync.
using Meetings = std::array<uint64_t, 32>;

class Handovers;

/// What has happened before the access under test.
struct Order {
  uint64_t horizon; ///< Older accesses are finished: the launch's start, or the block's for shared memory.
  uint64_t block_start;
  uint64_t last_barrier;
  const Meetings* meetings;
  const Handovers* handovers;
};

class History {
public:
  /// Records a naturally aligned access, and returns an earlier one that it races with.
  std::optional<Access> record(uint64_t offset, unsigned width, Access access, const Order& order);

private:
  struct Cell {
    Access write;
    /// Two of the reads and atomics. No thread is both of two different threads, so two expose a racing
    /// write.
    Access others[2];
  };

  /// A cell covers as many bytes as the narrowest access to its page so far, which is exact and, for arrays
  /// of wide elements, several times cheaper than a cell for each byte.
  struct Page {
    std::vector<Cell> cells;
    unsigned cell_shift = 0;
  };

  static void refine(Page& page, unsigned cell_shift);
  static const Access* update(Cell& cell, Access access, const Order& order);

  std::vector<Page> pages;
};

} // namespace perch::sim
