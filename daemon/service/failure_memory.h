// A module that crashed a worker, or passed a limit, would do so again. So for a while it gets the same
// answer and no worker.
#pragma once

#include "cache/writer.h"
#include "daemon/service/worker.h"

namespace perch {

/// Whether another worker would fare no better. `idle` is the class that this one ran in.
bool is_fault_of_module(const CompileReply& reply, bool idle);

void remember_failure(CacheWriter& cache, const Key& key, const Provenance& tools,
                      const WorkerSettings& workers, const CompileReply& reply,
                      std::chrono::milliseconds time);

/// No value unless it was with the same tools and limits.
std::optional<CompileReply> recall_failure(CacheWriter& cache, const Key& key, const Provenance& tools,
                                           const WorkerSettings& workers);

} // namespace perch
