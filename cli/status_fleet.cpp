#include "cli/status_fleet.h"

namespace perch::cli {
namespace {

std::string peer_text(const PeerStatus& peer) {
  return peer.address + (peer.fault.empty() ? "" : " (" + peer.fault + ")") +
         (peer.errors ? ", errors: " + std::to_string(peer.errors) : "");
}

} // namespace

std::vector<std::vector<std::string>> fleet_rows(const FleetStatus& fleet) {
  std::vector<std::vector<std::string>> rows;
  const auto count = [&](const char* name, std::uint64_t value) {
    rows.push_back({name, std::to_string(value)});
  };
  for (const std::string& address : fleet.listening)
    rows.push_back({"listening", address});
  if (!fleet.listening.empty())
    count("unauthenticated", fleet.unauthenticated);
  for (const PeerStatus& upstream : fleet.upstreams)
    rows.push_back({"upstream", peer_text(upstream)});
  if (!fleet.upstreams.empty())
    count("upstream results", fleet.upstream_results);
  if (fleet.redis.address.empty())
    return rows;
  rows.push_back({"redis", peer_text(fleet.redis)});
  count("redis hits", fleet.redis_hits);
  count("redis stores", fleet.redis_stores);
  count("redis refused", fleet.redis_refused);
  count("redis skipped", fleet.redis_skipped);
  count("leases", fleet.leases);
  count("lease waits", fleet.lease_waits);
  return rows;
}

} // namespace perch::cli
