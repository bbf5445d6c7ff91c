#pragma once

#include "support/descriptor.h"
#include "support/files.h"

namespace perch::bench {

/// A process with a plain asynchronous gRPC server, which gives every Compile call the same answer. It ends
/// with this object.
class Peer {
public:
  /// It forks, so this comes before any use of gRPC.
  static Result<Peer> start();

  /// Returns its socket's path, once it listens. Only one call is allowed.
  Result<std::string> answer_with(std::string_view bytes);

private:
  Peer(TemporaryFolder folder, Descriptor channel)
      : folder_(std::move(folder)), channel_(std::move(channel)) {}

  TemporaryFolder folder_;
  Descriptor channel_;
};

} // namespace perch::bench
