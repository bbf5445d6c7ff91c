// The answering side of service.proto. gRPC's types go no further than server.cpp.
#pragma once

#include "daemon/service/service.h"
#include "support/descriptor.h"

#include <memory>

namespace perch::rpc {

/// Answers on gRPC's threads, one for each call in progress.
class Server {
public:
  explicit Server(Service& service);

  /// Waits for the calls in progress, so close the service first.
  ~Server();

  /// Serves a connected, non-blocking socket until the peer closes it.
  void adopt(Descriptor connection);

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace perch::rpc
