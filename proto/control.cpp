#include "proto/control.h"

#include "proto/wire.h"

namespace perch {

template <>
struct wire::Fields<PeerStatus> {
  static void visit(auto& x, auto&& field) {
    field(1, x.address);
    field(2, x.fault);
    field(3, x.errors);
  }
};

template <>
struct wire::Fields<FleetStatus> {
  static void visit(auto& x, auto&& field) {
    field(1, x.instance);
    field(2, x.reach);
    field(3, x.listening);
    field(4, x.unauthenticated);
    field(5, x.upstreams);
    field(6, x.upstream_results);
    field(7, x.redis);
    field(8, x.redis_hits);
    field(9, x.redis_stores);
    field(10, x.redis_refused);
    field(11, x.redis_skipped);
    field(12, x.leases);
    field(13, x.lease_waits);
  }
};

template <>
struct wire::Fields<ClientLoad> {
  static void visit(auto& x, auto&& field) {
    field(1, x.caller);
    field(2, x.client);
    field(3, x.compiling);
    field(4, x.awaited);
    field(5, x.prefetches);
    field(6, x.abandoned);
    field(7, x.bytes);
  }
};

template <>
struct wire::Fields<FailureCount> {
  static void visit(auto& x, auto&& field) {
    field(1, x.reason);
    field(2, x.count);
  }
};

template <>
struct wire::Fields<HistogramBucket> {
  static void visit(auto& x, auto&& field) {
    field(1, x.microseconds);
    field(2, x.count);
  }
};

template <>
struct wire::Fields<Histogram> {
  static void visit(auto& x, auto&& field) {
    field(1, x.buckets);
    field(2, x.count);
    field(3, x.total_microseconds);
  }
};

template <>
struct wire::Fields<DaemonStatus> {
  static void visit(auto& x, auto&& field) {
    field(1, x.version);
    field(2, x.process);
    field(3, x.uptime_seconds);
    field(4, x.cache_directory);
    field(5, x.worker);
    field(6, x.libdevice);
    field(7, x.ptxas);
    field(8, x.linker);
    field(9, x.queued);
    field(10, x.compiling);
    field(11, x.requests);
    field(12, x.hits);
    field(13, x.merged);
    field(14, x.compiled);
    field(15, x.rejected);
    field(16, x.failed);
    field(17, x.parts_reused);
    field(18, x.parts_compiled);
    field(19, x.prefetches);
    field(20, x.preempted);
    field(21, x.draining);
    field(22, x.jobs);
    field(23, x.queue_limit);
    field(24, x.queued_awaited);
    field(25, x.queued_prefetches);
    field(26, x.queued_abandoned);
    field(27, x.queue_bytes);
    field(28, x.waiting_calls);
    field(29, x.clients);
    field(30, x.failures);
    field(31, x.remembered);
    field(32, x.direct_hits);
    field(33, x.saved_microseconds);
    field(34, x.cache_bytes);
    field(35, x.cache_limit);
    field(36, x.cache_entries);
    field(37, x.evictions);
    field(38, x.compile_times);
    field(39, x.queue_waits);
    field(60, x.fleet);
    field(70, x.sandbox);
    field(71, x.sandbox_gap);
  }
};

template <>
struct wire::Fields<ControlReply> {
  static void visit(auto& x, auto&& field) {
    field(1, x.error);
    field(2, x.running);
    field(3, x.status);
    field(4, x.removed);
    field(5, x.removed_parts);
  }
};

std::string encode(const DaemonStatus& status) {
  return wire::payload(status);
}

std::string encode(const ControlReply& reply) {
  return wire::payload(reply);
}

Result<DaemonStatus> decode_status(std::string_view bytes) {
  return wire::parse<DaemonStatus>(bytes, "status");
}

Result<ControlReply> decode_control_reply(std::string_view bytes) {
  return wire::parse<ControlReply>(bytes, "reply");
}

} // namespace perch
