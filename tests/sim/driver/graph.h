#pragma once

#include "tests/sim/driver/api.h"
#include "tests/sim/driver/queue.h"

#include <thread>

namespace perch::sim {

/// Work to be enqueued, now or on each launch of a graph. What it refers to may have been freed in between,
/// so each call checks that again.
struct Operation {
  Work::Kind kind = Work::Kind::marker;
  std::function<Work()> prepare = [] { return Work{}; };
};

struct Node {
  Handle handle;
  Operation operation;
  std::vector<size_t> dependencies; ///< Earlier nodes of its graph.
};

using Graph = std::vector<Node>;

struct Executable {
  Graph graph;
  std::optional<Mark> last_launch;
};

/// CUstreamCaptureMode.
enum class CaptureMode : uint8_t { global, this_thread, relaxed };

struct Capture {
  Handle origin;
  CaptureMode mode;
  std::thread::id thread;
  Graph graph;
  bool is_invalid = false;
  bool has_ended = false;
};

/// Where a capturing stream, or an event recorded in one, stands: after these nodes.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<size_t> nodes;
};

} // namespace perch::sim
