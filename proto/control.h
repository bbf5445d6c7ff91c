// What the courier answers to `status`, `stop` and `clear`.
#pragma once

#include "proto/fleet_status.h"
#include "support/result.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace perch {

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
  std::uint64_t preempted = 0; // Times that a prefetch's worker was ended for a request that somebody awaits.
  FleetStatus fleet;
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
