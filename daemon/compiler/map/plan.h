// How a nest runs on a GPU: which instances each thread executes, and where each array lives.
#pragma once

#include "daemon/compiler/map/variant.h"

namespace perch::compiler {

/// An element that many points of a launch update. Each thread keeps a partial result of its own.
struct Accumulator {
  unsigned array = 0;
  Update::Operator op = Update::Operator::add;
  llvm::Type* type = nullptr;
  isl::map element; // { [h, t] -> A[e] }, the same for all values of the reduced dimensions.
  std::vector<std::pair<unsigned, unsigned>> accesses; // By statement and access.
  bool certain = true; // Otherwise it depends on data whether there is any update, and a flag goes with it.
};

struct Kernel {
  std::vector<unsigned> statements;
  /// The sequential loops around its launches. Kernels in one loop share its number.
  std::vector<unsigned> host_loops;
  unsigned dimensions = 0; // Of threads. With none, one thread does it all.

  /// { S0[t, i, j] -> [t, j, i] }: the host loops' counters, then the point's x, y and z. Instances with the
  /// same counters depend on each other only if they are at the same point, or through an accumulator.
  isl::union_map place;
  isl::union_map step; // { S0[t, i, j, k] -> [1, k] }: the order within a point, as the schedule has it.
  isl::set points;     // A simple superset of the range of `place`.

  std::array<bool, 3> reduced{}; // The dimensions along which points share their accumulators.
  std::vector<Accumulator> accumulators;

  std::optional<Lockstep> lockstep; // If a variant is tiled.
  std::vector<Variant> variants;    // The last that is not `combine` suits every launch.

  unsigned host_depth() const { return host_loops.size(); }
};

/// Sets Kernel::place, and what follows from it.
void set_place(const Nest& nest, Kernel& kernel, const isl::union_map& place);

/// Appends zeros to the shorter steps, so that all lie in one space.
isl::union_map padded(const isl::union_map& steps);

/// Whether the kernel has a write, or a read, of the array.
bool touches(const Nest& nest, const Kernel& kernel, unsigned array, bool writes);

/// Its most deeply nested statement, and of those the longest.
const Statement& principal_statement(const Nest& nest, const Kernel& kernel);

/// An upper bound on the points in a set's dimensions from `first` on, whatever the parameters are.
double most_points(const Nest& nest, const isl::set& set, unsigned first);

/// An upper bound on the values that a dimension of Kernel::points takes, whatever the parameters are.
double most_points(const Nest& nest, const Kernel& kernel, unsigned dimension);

/// What crosses is the box around each of these sets.
struct Placement {
  bool on_device = true; // Otherwise it is in a register of each thread, or not accessed at all.
  isl::set held;
  isl::set sent;
  isl::set written;
  ArrayInfo info; // But for its name.
};

struct Plan {
  isl::schedule schedule;
  std::vector<Kernel> kernels;       // In the order in which a host loop's body launches them.
  std::vector<Placement> placements; // Parallels Nest::arrays. One more may follow, for partial results.
  BlockLimits limits;
};

/// For proving facts that only save time.
inline constexpr unsigned long proof_quota = 100'000;

/// The partial results that one launch may leave for each accumulator. Each has a word, and one for its flag.
inline constexpr long partial_slots = 1L << 18;

/// Whether the array's rows can start on multiples of `length` elements, without much being lost to padding.
bool may_align(const Array& array, unsigned length);

/// What the access's address on the device is sure to be a multiple of.
unsigned alignment_of(const Nest& nest, const Access& access);

} // namespace perch::compiler
