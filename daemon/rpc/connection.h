// The calling side of service.proto. gRPC's types go no further than connection.cpp.
#pragma once

#include "cache/key.h"
#include "proto/control.h"
#include "proto/request.h"
#include "proto/tuning.h"
#include "support/descriptor.h"

#include <memory>

namespace perch::rpc {

struct CallError {
  bool daemon_left = false; // It exited or is exiting, so a successor may do better.
  std::string message;
  bool unknown_call = false; // The daemon is of an earlier version.
};

template <typename T = void>
using CallResult = tl::expected<T, CallError>;

struct KeyedReply {
  Key key;
  CompileReply reply;
};

/// Lasts as long as its socket, and never reconnects: gRPC takes seconds to do that, and a new connection
/// takes milliseconds. No call waits for ever on a daemon that has stopped answering.
class Connection {
public:
  explicit Connection(Descriptor socket);
  ~Connection();

  CallResult<KeyedReply> compile(const CompileRequest& request);
  CallResult<DaemonStatus> status();
  CallResult<> stop();
  CallResult<ControlReply> clear_cache();
  CallResult<TuningReply> change_tunings(const TuningChange& change);

  /// No call may follow. An exiting daemon waits for each caller to close or to acknowledge its farewell,
  /// and gRPC reads nothing between calls.
  void close();

private:
  struct Stub;
  std::unique_ptr<Stub> stub_;
};

} // namespace perch::rpc
