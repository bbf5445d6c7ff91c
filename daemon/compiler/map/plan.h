// How a nest runs on a GPU: which instances each thread executes, and where each array lives.
#pragma once

#include "daemon/compiler/nest/nest.h"

namespace perch::compiler {

struct Kernel {
  std::vector<unsigned> statements;
  std::vector<unsigned>
      host_loops;          // The sequential loops around its launches. Kernels in one loop share its number.
  unsigned dimensions = 0; // Of threads. With none, one thread does it all.

  /// { S0[t, i, j] -> [t, j, i] }: the host loops' counters, then the thread's x, y and z. Instances with the
  /// same counters depend on each other only if they are in the same thread.
  isl::union_map place;
  isl::set points; // A simple superset of the range of `place`.

  unsigned host_depth() const { return host_loops.size(); }
};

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
};

/// The block for large extents. The runtime reshapes it to fit small ones.
std::array<std::uint32_t, 3> block_shape(const Kernel& kernel);

/// What the access's address on the device is sure to be a multiple of.
unsigned alignment_of(const Nest& nest, const Access& access);

} // namespace perch::compiler
