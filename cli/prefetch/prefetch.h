// `perch prefetch` and `perch watch`.
#pragma once

#include "cli/fetch.h"

namespace perch::cli {

struct Destination;

struct PrefetchOptions {
  std::vector<std::string> paths;
  std::string database; // For `watch`.
  unsigned jobs = default_jobs();
  bool replies = false; // For libperch: a frame of CompileReply for each job, and then an empty frame.

  /// As many as perchd runs by default.
  static unsigned default_jobs();
};

/// `request` gives the options for modules. Its path is not used.
Result<> prefetch(const PrefetchOptions& options, const ModuleRequest& request);

/// Returns only on failure.
Result<> watch(const PrefetchOptions& options, const ModuleRequest& request);

Result<Destination> destination_for(ModuleRequest request);

} // namespace perch::cli
