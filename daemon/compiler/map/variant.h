// One way to run a kernel. A launch takes the first of the kernel's variants that suits its sizes.
#pragma once

#include "daemon/compiler/map/lockstep.h"

#include <map>

namespace perch::compiler {

using Sizes = std::array<std::uint32_t, 3>; // x, y, z.

/// How a block shares out a tile of points.
struct Shape {
  Sizes threads{1, 1, 1};
  Sizes points{1, 1, 1}; // Of each thread.
  Sizes run{1, 1, 1};    // How many of those are adjacent. Neighbouring threads have neighbouring runs.
  unsigned crew = 1;     // The block has this many times the threads. The others only help to load.
  unsigned unroll = 1;   // Of long loops.

  unsigned tile(unsigned d) const { return threads[d] * points[d]; }
  Sizes tile() const { return {tile(0), tile(1), tile(2)}; }
  unsigned all_points() const { return points[0] * points[1] * points[2]; }
  unsigned all_threads() const { return threads[0] * threads[1] * threads[2] * crew; }

  /// What every tile's first point is a multiple of.
  unsigned tile_multiple(unsigned d) const;

  /// How far each of a thread's points is from its first, for all the variables.
  std::vector<Numbers> offsets(const Variables& variables) const;

  /// The steps of one turn of the phase's long loop, once that is unrolled.
  std::vector<ShortStep> unrolled(const Variables& variables, const Phase& phase) const;

  /// What each variable is a multiple of: t at a thread's first point, and the phase's long loop at the start
  /// of an unrolled turn. The short loops are at zero.
  Numbers multiples(const Variables& variables, const Phase& phase) const;
};

/// A box of one array's elements, which a block keeps in shared memory for one chunk of a phase.
struct Stage {
  unsigned array = 0;
  llvm::Type* type = nullptr;
  std::vector<Affine> corner; // Its first element, with t at the tile's first point and s at the chunk's.
  Numbers sizes;
  isl::set readable; // { [h, e] }: the elements that may be loaded. The box has zeros for the others.

  /// For each reference that it serves, by member and access, how far into the box the element is. Here t
  /// counts from the tile's first point and the long loop from the chunk's.
  std::map<std::pair<unsigned, unsigned>, std::vector<Affine>> readers;

  unsigned vector = 1; // Elements in one load from global memory.
  long lanes = 1;      // Neighbouring threads that load from one row.
  Numbers strides;     // In shared memory, in elements.
  long elements = 0;   // With the padding.
  unsigned offset = 0; // In bytes, within the block's shared memory.

  /// Where in the box the block's nth load starts.
  Numbers load_at(long n) const;
  long loads() const;

  /// The stores that put one load's elements in their places, from that of the first.
  std::vector<Run> stores() const;

  Affine position(llvm::ArrayRef<Affine> within) const;
};

struct Staging {
  long depth = 1; // Iterations of the long loop in a chunk.
  std::vector<Stage> stages;
  unsigned bytes = 0;
  bool conflicts = false; // Reading the stages takes extra passes over the banks.
};

struct Variant {
  enum class Form {
    plain,   // A thread takes one point at a time, in any grid and block.
    tiled,   // A block takes a tile at a time, in step.
    combine, // Follows a variant that left partial results.
  };
  Form form = Form::plain;
  Shape shape;
  std::vector<Staging> stagings; // Parallels Lockstep::phases.
  bool narrow = false; // It needs every coordinate and parameter that it uses to be `narrow_limit` at most.
  Sizes most_blocks{}; // Where not zero, blocks stride over the tiles.
  bool exact_block = false; // Otherwise the runtime may reshape the block.
  bool exchanges = false;   // Each thread has a word of shared memory, in the place of shuffles.

  // It suits only launches that give each multiprocessor a block, and fill this share of their tiles.
  bool fills_device = false;
  double least_filled = 0;

  Sizes block() const;
  unsigned shared_bytes() const;
};

/// Three such numbers can be added in 32 bits.
inline constexpr long narrow_limit = 1L << 29;

/// The bytes of a number, or of a vector of them.
unsigned size_of(const llvm::Type& type);

} // namespace perch::compiler
