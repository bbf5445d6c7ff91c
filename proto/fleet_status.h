// The part of a daemon's status that concerns other machines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perch {

/// An upstream, or Redis.
struct PeerStatus {
  std::string address; // Empty if there is none.
  std::string fault;   // What last went wrong, unless it has answered since.
  std::uint64_t errors = 0;
  bool operator==(const PeerStatus&) const = default;
};

struct FleetStatus {
  std::string instance;               // Random, and new at each start.
  std::vector<std::string> reach;     // The instances that it is known to pass requests to, however far.
  std::vector<std::string> listening; // TCP addresses, with the ports that were bound.
  std::uint64_t unauthenticated = 0;  // Calls that were refused for their credentials.

  std::vector<PeerStatus> upstreams;
  std::uint64_t upstream_results = 0; // Artifacts that came from them.

  PeerStatus redis;
  std::uint64_t redis_hits = 0;
  std::uint64_t redis_stores = 0;
  std::uint64_t redis_refused = 0; // Entries that were forged, corrupt or under another's name.
  std::uint64_t redis_skipped = 0; // Misses that went on alone, because Redis was down.
  std::uint64_t leases = 0;        // Taken.
  std::uint64_t lease_waits = 0;   // Misses that waited for another replica.
  bool operator==(const FleetStatus&) const = default;
};

} // namespace perch
