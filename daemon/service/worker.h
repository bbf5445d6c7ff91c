// One compile in one disposable process.
#pragma once

#include "cache/provenance.h"
#include "daemon/sandbox/policy.h"
#include "proto/request.h"
#include "proto/tuning.h"
#include "support/process.h"

#include <atomic>
#include <chrono>

namespace perch {

struct WorkerSettings {
  std::string program;
  std::string libdevice; // Each of these three is a path, "none", or empty to search.
  std::string ptxas;
  std::string linker;
  std::chrono::milliseconds time_limit{0};
  std::uint64_t memory_limit = 0; // Bytes.
  std::string scratch;            // Each worker's TMPDIR is made in here.
  bool idle = false;              // This and the next are as in Limits.
  unsigned nice = 5;
  std::string crashes; // The folder for reproducers, or empty to keep none.
  SandboxSettings sandbox;
  bool callers_share_parts = false; // They trust each other: see distrust.h.
  bool serves_others = false;       // Other users or machines may call.
};

/// The paths that a worker is given. Empty where there is no such tool.
struct Tools {
  std::string worker;
  std::string libdevice;
  std::string ptxas;
  std::string linker;
};

/// Searches afresh, so that a tool installed while the daemon runs is used.
Tools find_tools(const WorkerSettings& settings, const CompileOptions& options);

Provenance provenance_of(const Tools& tools, const CompileOptions& options);

/// The worker reads the request, a TuningChange that stores `tunings`, and the offer of parts, as frames.
/// Whatever it does, the reply is a checked artifact or one line of error.
CompileReply run_worker(const WorkerSettings& settings, const Tools& tools, const CompileRequest& request,
                        const std::vector<Tuning>& tunings, const Responder& serve_parts,
                        const std::atomic<bool>& cancel);

} // namespace perch
