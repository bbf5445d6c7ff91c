#pragma once

#include "cache/key.h"
#include "daemon/service/worker.h"

#include <functional>
#include <memory>
#include <span>

namespace perch {

struct Lease;

/// What a miss keeps while it is in the queue for a worker. Destroying it waits for nothing.
struct Progress {
  bool asked_upstreams = false;
  std::shared_ptr<Lease> lease; // Set once the other replicas have been waited for.
};

/// A request that this daemon's cache could not answer.
struct Miss {
  const Key& key;
  const CompileRequest& request;
  const Tools& tools;
  std::span<const Tuning> tunings; // All of this daemon's.

  Progress& progress;

  /// Whether anybody waits for it just now. Any thread may ask, for as long as `progress` lasts.
  std::function<bool()> is_awaited;

  /// Runs a worker with those tunings. It gives `unavailable` if none is free or the worker has to give way,
  /// and then the miss comes again in its turn, with the same `progress`.
  std::function<CompileReply()> compile_here;
};

inline bool holds_artifact(const CompileReply& reply) {
  return reply.status == CompileStatus::compiled || reply.status == CompileStatus::cached;
}

/// Those of the miss's tunings that would shape this encoded artifact.
std::vector<Tuning> tunings_for(const Miss& miss, std::string_view artifact);

CompileReply stopped_reply();

} // namespace perch
