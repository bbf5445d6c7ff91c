// Shares results with the other replicas, through Redis, so that one of them compiles each key.
//
// An entry's name holds the key, the replica's tools and the seal's key. So replicas that differ in those
// share a Redis without ever seeing each other's entries, as during an upgrade.
#pragma once

#include "cache/seal.h"
#include "daemon/fleet/build_identity.h"
#include "daemon/fleet/leases.h"
#include "daemon/fleet/miss.h"

namespace perch {

/// Any thread may call any method.
class Replicas {
public:
  /// Waits end once `closed` is set.
  Replicas(RedisServer server, const RedisSettings& settings, const SealKey& key,
           const WorkerSettings& workers, std::string instance, const std::atomic<bool>& closed);

  /// Another replica's result, as `cached`, or else this one's.
  CompileReply obtain(const Miss& miss);

  void describe(FleetStatus& status);

private:
  std::string name_for(const Miss& miss);
  /// No value once it falls to this replica to compile.
  std::optional<CompileReply> await_others(const Miss& miss, Lease& lease);
  /// No value if the answer settles nothing.
  std::optional<CompileReply> judge(const Miss& miss, Lease& lease, const Leases::Bid::Answer& answer);
  void publish(const Miss& miss, Lease& lease, const CompileReply& reply);

  const RedisSettings settings_;
  const SealKey key_;
  const std::string limits_; // A worker's. Under others, a failure might not happen.
  const std::string instance_;
  const std::atomic<bool>& closed_;
  BuildIdentity build_;
  Redis redis_;
  Leases leases_;
  std::atomic<std::uint64_t> hits_ = 0;
  std::atomic<std::uint64_t> stores_ = 0;
  std::atomic<std::uint64_t> refused_ = 0;
  std::atomic<std::uint64_t> skipped_ = 0;
  std::atomic<std::uint64_t> leased_ = 0;
  std::atomic<std::uint64_t> waits_ = 0;
};

} // namespace perch
