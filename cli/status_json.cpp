#include "cli/status_json.h"

#include <nlohmann/json.hpp>

namespace perch {

using Json = nlohmann::ordered_json;

// The library finds these by their arguments' namespace.

static void to_json(Json& json, const ClientLoad& load) {
  json = {{"caller", load.caller},   {"client", load.client},         {"compiling", load.compiling},
          {"awaited", load.awaited}, {"prefetches", load.prefetches}, {"abandoned", load.abandoned},
          {"bytes", load.bytes}};
}

static void to_json(Json& json, const HistogramBucket& bucket) {
  json = {{"microseconds", bucket.microseconds}, {"count", bucket.count}};
}

static void to_json(Json& json, const Histogram& histogram) {
  json = {{"count", histogram.count},
          {"total_microseconds", histogram.total_microseconds},
          {"buckets", histogram.buckets}};
}

static void to_json(Json& json, const PeerStatus& peer) {
  json = {{"address", peer.address}, {"fault", peer.fault}, {"errors", peer.errors}};
}

static void to_json(Json& json, const FleetStatus& fleet) {
  json = {{"instance", fleet.instance},
          {"listening", fleet.listening},
          {"unauthenticated", fleet.unauthenticated},
          {"upstreams", fleet.upstreams},
          {"upstream_results", fleet.upstream_results},
          {"redis", fleet.redis},
          {"redis_hits", fleet.redis_hits},
          {"redis_stores", fleet.redis_stores},
          {"redis_refused", fleet.redis_refused},
          {"redis_skipped", fleet.redis_skipped},
          {"leases", fleet.leases},
          {"lease_waits", fleet.lease_waits}};
}

namespace cli {

std::optional<double> hit_rate(const DaemonStatus& status) {
  const std::uint64_t asked = status.requests + status.direct_hits;
  if (asked == 0)
    return std::nullopt;
  return static_cast<double>(status.hits + status.direct_hits) / static_cast<double>(asked);
}

std::string status_json(const ControlReply& reply) {
  if (!reply.running)
    return Json{{"running", false}}.dump(2) + "\n";
  const DaemonStatus& now = reply.status;
  Json failures = Json::object();
  for (const FailureCount& failure : now.failures)
    failures[failure.reason] = failure.count;
  const std::optional<double> rate = hit_rate(now);
  const Json json = {{"running", true},
                     {"draining", now.draining},
                     {"version", now.version},
                     {"process", now.process},
                     {"uptime_seconds", now.uptime_seconds},
                     {"cache_directory", now.cache_directory},
                     {"cache_bytes", now.cache_bytes},
                     {"cache_limit", now.cache_limit},
                     {"cache_entries", now.cache_entries},
                     {"evictions", now.evictions},
                     {"worker", now.worker},
                     {"linker", now.linker},
                     {"ptxas", now.ptxas},
                     {"libdevice", now.libdevice},
                     {"jobs", now.jobs},
                     {"compiling", now.compiling},
                     {"queued", now.queued},
                     {"queued_awaited", now.queued_awaited},
                     {"queued_prefetches", now.queued_prefetches},
                     {"queued_abandoned", now.queued_abandoned},
                     {"queue_limit", now.queue_limit},
                     {"queue_bytes", now.queue_bytes},
                     {"waiting_calls", now.waiting_calls},
                     {"prefetches", now.prefetches},
                     {"preempted", now.preempted},
                     {"clients", now.clients},
                     {"hit_rate", rate ? Json(*rate) : Json()},
                     {"saved_microseconds", now.saved_microseconds},
                     {"direct_hits", now.direct_hits},
                     {"requests", now.requests},
                     {"hits", now.hits},
                     {"merged", now.merged},
                     {"compiled", now.compiled},
                     {"rejected", now.rejected},
                     {"failed", now.failed},
                     {"remembered", now.remembered},
                     {"failures", failures},
                     {"parts_compiled", now.parts_compiled},
                     {"parts_reused", now.parts_reused},
                     {"compile_times", now.compile_times},
                     {"queue_waits", now.queue_waits},
                     {"fleet", now.fleet}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; // A path need not be UTF-8.
}

} // namespace cli
} // namespace perch
