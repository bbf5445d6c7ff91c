// What the courier answers to `status`, `stop` and `clear`.
#pragma once

#include "proto/fleet_status.h"
#include "support/result.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

/// One client's compiles. Each is in one of the four counts.
struct ClientLoad {
  std::string caller;
  std::string client; // What tells a caller's builds and programs apart. It may be empty.
  std::uint64_t compiling = 0;
  std::uint64_t awaited = 0;
  std::uint64_t prefetches = 0;
  std::uint64_t abandoned = 0;
  std::uint64_t bytes = 0;
  bool operator==(const ClientLoad&) const = default;
};

struct FailureCount {
  std::string reason; // As in reasons.h.
  std::uint64_t count = 0;
  bool operator==(const FailureCount&) const = default;
};

struct HistogramBucket {
  std::uint64_t microseconds = 0;
  std::uint64_t count = 0; // Of the times that were at most that long, so it includes the buckets before.
  bool operator==(const HistogramBucket&) const = default;
};

struct Histogram {
  std::vector<HistogramBucket> buckets;
  std::uint64_t count = 0;
  std::uint64_t total_microseconds = 0;
  bool operator==(const Histogram&) const = default;
};

struct DaemonStatus {
  std::string version;
  std::uint64_t process = 0;
  std::uint64_t uptime_seconds = 0;
  std::string cache_directory;
  std::string worker; // The paths of the tools that it would use now. Empty if it finds none.
  std::string libdevice;
  std::string ptxas;
  std::string linker;
  std::uint64_t queued = 0;
  std::uint64_t compiling = 0;
  std::uint64_t requests = 0; // Since it started. Each ends as one of the five below.
  std::uint64_t hits = 0;
  std::uint64_t merged = 0; // Shared a compile that was already under way.
  std::uint64_t compiled = 0;
  std::uint64_t rejected = 0;
  std::uint64_t failed = 0;
  std::uint64_t parts_reused = 0; // By those compiles. part.h says what a part is.
  std::uint64_t parts_compiled = 0;
  std::uint64_t prefetches = 0; // Among those that are queued or compiling now.
  std::uint64_t preempted = 0;  // Times that a worker was ended for a request that somebody awaits.

  bool draining = false;
  std::uint64_t jobs = 0;           // The most workers at once.
  std::uint64_t queue_limit = 0;    // On `queued` and `compiling` together.
  std::uint64_t queued_awaited = 0; // These three add up to `queued`.
  std::uint64_t queued_prefetches = 0;
  std::uint64_t queued_abandoned = 0;
  std::uint64_t queue_bytes = 0; // Of the requests that are queued or compiling.
  std::uint64_t waiting_calls = 0;
  std::vector<ClientLoad> clients;
  std::vector<FailureCount> failures; // They add up to `rejected` and `failed`.
  std::uint64_t remembered = 0;       // Among `failed`: answered by an earlier failure, with no worker.
  std::uint64_t direct_hits = 0;      // Clients read these from the cache, so they are not among `requests`.
  std::uint64_t saved_microseconds = 0; // What compiling took, for each hit of either kind or merged request.
  std::uint64_t cache_bytes = 0;
  std::uint64_t cache_limit = 0; // Zero means none.
  std::uint64_t cache_entries = 0;
  std::uint64_t evictions = 0;
  Histogram compile_times;
  Histogram queue_waits; // From a request's arrival until its first worker starts.

  FleetStatus fleet;
  std::string sandbox;     // "required", "best-effort" or "off". Empty from a release that has none.
  std::string sandbox_gap; // What its workers are not kept from, and why.
  bool operator==(const DaemonStatus&) const = default;
};

struct ControlReply {
  std::string error;         // One line, or empty. Finding no daemon of the directory's own is not an error.
  bool running = false;      // Whether a daemon was there.
  DaemonStatus status;       // For `status`.
  std::uint64_t removed = 0; // For `clear`: how many artifacts.
  std::uint64_t removed_parts = 0;
};

std::string encode(const DaemonStatus& status);
std::string encode(const ControlReply& reply);
Result<DaemonStatus> decode_status(std::string_view bytes);
Result<ControlReply> decode_control_reply(std::string_view bytes);

} // namespace perch
