// Perch makes its own Unix sockets and hands them to gRPC. That way it learns the peer's user and process,
// sees at once that nobody is listening, and needs no path to survive gRPC's URI parser.
#pragma once

#include "support/descriptor.h"

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

namespace perch::rpc {

std::string socket_path(const std::string& cache_directory);

/// Replaces whatever is at `path`, so the caller must hold the directory's lock. Paths may be of any length.
Result<Descriptor> listen_at(const std::string& path);

/// No descriptor if nobody listens there. Never blocks, and neither does the descriptor.
Result<Descriptor> connect_to(const std::string& path);

struct Peer {
  pid_t process = 0; // 0 if it is in another PID namespace.
  uid_t user = 0;
};

std::optional<Peer> peer_of(const Descriptor& connection);

/// Takes an exclusive lock that lasts as long as the descriptor. No descriptor if another process kept it
/// for all of `patience`.
Result<Descriptor> lock_file(const std::string& path, std::chrono::milliseconds patience);

} // namespace perch::rpc
