#include "daemon/service/failure_memory.h"

#include "proto/reasons.h"

#include <spdlog/spdlog.h>

#include <ctime>

namespace perch {
namespace {

std::string limits_of(const WorkerSettings& workers) {
  return fmt::format("time={}ms memory={}", workers.time_limit.count(), workers.memory_limit);
}

} // namespace

bool is_fault_of_module(const CompileReply& reply, bool idle) {
  // In the idle class a worker may starve in a way that its clock does not discount: its reads wait for the
  // disk.
  return reply.status == CompileStatus::failed &&
         (reply.reason == reasons::crash || reply.reason == reasons::memory_limit ||
          (reply.reason == reasons::time_limit && !idle));
}

void remember_failure(CacheWriter& cache, const Key& key, const Provenance& tools,
                      const WorkerSettings& workers, const CompileReply& reply,
                      std::chrono::milliseconds time) {
  const std::int64_t until = std::time(nullptr) + std::chrono::ceil<std::chrono::seconds>(time).count();
  if (const Result<> stored =
          cache.remember_failure(key, tools, reply.reason, reply.error, until, limits_of(workers));
      !stored)
    spdlog::debug("{}", stored.error());
}

std::optional<CompileReply> recall_failure(CacheWriter& cache, const Key& key, const Provenance& tools,
                                           const WorkerSettings& workers) {
  const std::optional<RememberedFailure> known =
      cache.find_failure(key, tools, limits_of(workers)).value_or(std::nullopt);
  if (!known)
    return std::nullopt;
  return CompileReply{.status = CompileStatus::failed,
                      .error = fmt::format("{} (remembered for another {} s, or until perch cache clear)",
                                           known->error,
                                           std::max<std::int64_t>(known->until - std::time(nullptr), 1)),
                      .reason = known->reason};
}

} // namespace perch
