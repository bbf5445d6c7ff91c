#pragma once

#include "daemon/rpc/remote.h"

#include <chrono>
#include <vector>

namespace perch {

struct UpstreamSettings {
  std::vector<std::string> addresses;
  rpc::ClientSecurity security;
  std::chrono::milliseconds timeout{3000}; // To connect and hear from it. A compile may take longer.
};

struct RedisSettings {
  std::string address; // Empty for no Redis.
  std::string password_file;
  bool allow_plain = false;
  std::chrono::milliseconds timeout{500};
  std::chrono::milliseconds expiry = std::chrono::days(7); // Zero means never.
  std::chrono::milliseconds lease{5000};
  std::chrono::milliseconds wait{300'000}; // For other replicas, in all, for one key.
};

/// docs/fleet.md says what each means.
struct FleetSettings {
  UpstreamSettings upstreams;
  RedisSettings redis;
};

} // namespace perch
