// The answering side of service.proto, with gRPC's health and reflection services. gRPC's types go no further
// than this folder.
#pragma once

#include "daemon/rpc/listeners.h"
#include "daemon/service/service.h"
#include "support/descriptor.h"

#include <memory>

namespace perch::rpc {

/// Answers on threads of its own, of which there are few however many calls wait.
class Server {
public:
  /// Fails if a port cannot be opened.
  static Result<std::unique_ptr<Server>> start(Service& service, Listeners& listeners);

  /// Closes the service, and waits a little for the replies to go out.
  ~Server();

  /// Serves a connected, non-blocking socket until the peer closes it.
  void adopt(Descriptor connection, Caller caller);

  DaemonStatus status();

private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);
  std::unique_ptr<Parts> parts_;
};

} // namespace perch::rpc
