// Runs the user's program with one variant or another. It has a cache and a daemon of its own, so that no
// other process ever sees a variant that has not been checked, and the user's cache gains only winners.
#pragma once

#include "cli/tune/waiting.h"
#include "client/courier/courier.h"
#include "client/device/selection.h"
#include "proto/artifact.h"
#include "support/files.h"

namespace perch::cli {

/// What one region's calls of one size class took in all, on the route that was asked for.
struct Timing {
  Tuning subject; // Its nest, route, device, size class and function.
  SourceLocation location;
  bool by_variant = false;
  std::uint64_t calls = 0;
  double seconds = 0;
  std::uint32_t threads = 0;
  std::vector<std::uint64_t> launches; // Parallels RegionInfo::kernels.
};

struct ProgramRun {
  std::string fault;      // Completes "the program ...". Empty if it succeeded.
  std::string difference; // The first result that was not the original's.
  std::string obstacles;  // Why calls ran as written.
  std::size_t regions = 0;
  std::vector<Timing> timings;
  Seconds elapsed{};
};

struct RunOptions {
  TunedRoute route = TunedRoute::gpu;
  bool tuned = false; // With the variant that was last built.
  bool verify = false;
};

class Workshop {
public:
  /// `program` is the module and its arguments, and `flags` are for `perch run`.
  Workshop(TemporaryFolder folder, gpu::Api api, std::vector<std::string> flags,
           std::vector<std::string> program);
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  /// As --device takes it.
  const char* device_for(TunedRoute route) const { return route == TunedRoute::gpu ? name_of(api_) : "cpu"; }

  /// Fails if the program could not be started, or its module not compiled.
  Result<ProgramRun> run(RunOptions options, Time deadline);

  /// Makes `tuning` the only one, and compiles. The program must have run once.
  Result<Artifact> build(const Tuning& tuning, Time deadline);

private:
  TemporaryFolder folder_;
  gpu::Api api_;
  DaemonAddress daemon_;
  std::vector<std::string> flags_;
  std::vector<std::string> program_;
  Replay input_;
  std::string key_;
  std::vector<Tuning> built_;
};

} // namespace perch::cli
