// Launches are queued in batches, and a batch that comes again is launched as one CUDA graph.
//
// A batch ends after a fixed number of launches, so a time loop whose launches repeat gives the same few
// batches over and over, and so does a call that is repeated. One that never repeats costs a hash.
#pragma once

#include "client/cuda/driver.h"

#include <cstdint>
#include <span>
#include <vector>

namespace perch::cuda {

class Device;

struct Launch {
  CUfunc_st* function = nullptr;
  const char* name = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  std::uint32_t parameters = 0;
  bool operator==(const Launch&) const = default;
};

struct Batch {
  std::vector<Launch> launches;
  std::vector<std::uint64_t> arguments; // Of all launches, end to end.
  bool operator==(const Batch&) const = default;

  bool is_full() const;

  /// Pointers to the arguments, as the driver takes them.
  void point_at_arguments(std::vector<void*>& pointers) const;
};

/// Belongs to one lane, and so to one thread at a time, as the driver's graphs must.
struct Graphs {
  struct Graph {
    std::uint64_t hash = 0;
    Batch batch;
    CUgraphExec_st* instance = nullptr;
    std::uint64_t last_call = 0;
  };

  std::vector<Graph> built;
  std::vector<std::uint64_t> seen; // Hashes of batches that have no graph. A later one may take the place.
  std::uint64_t calls = 0;         // The lane's owner counts them.
  int refusals = 0;
};

/// The graph for a batch that has come before, built now if need be, in which case the time that this took
/// is added to `seconds`. Null means that the batch is to be launched one by one.
CUgraphExec_st* find_graph(Device& device, Graphs& graphs, const Batch& batch, double& seconds);

void destroy_graphs(Device& device, Graphs& graphs) noexcept;

} // namespace perch::cuda
