// The calling side of service.proto. gRPC's types go no further than connection.cpp.
#pragma once

#include "cache/key.h"
#include "daemon/rpc/remote.h"
#include "proto/cache_change.h"
#include "proto/control.h"
#include "proto/request.h"
#include "proto/tuning.h"
#include "support/descriptor.h"

#include <chrono>
#include <functional>
#include <memory>

namespace perch::rpc {

struct CallError {
  bool daemon_left = false; // It exited or is exiting, so a successor may do better.
  std::string message;
  bool unknown_call = false; // The daemon is of an earlier version.
  bool abandoned = false;    // The caller chose not to wait.
};

template <typename T = void>
using CallResult = tl::expected<T, CallError>;

struct KeyedReply {
  Key key;
  CompileReply reply;
};

/// What goes with a compile, and is no part of its request. Any of it may be empty.
struct Errand {
  std::string client;     // As in CompileCall.
  std::string request_id; // For the daemon's log.
  /// Asked ten times a second whether to go on. It is told whether the daemon has queued the request.
  std::function<bool(bool queued)> keep_waiting;
};

inline constexpr std::chrono::seconds answer_limit{10};

/// Lasts as long as its socket, and is not meant to reconnect: gRPC takes seconds to do that, and a new
/// connection takes milliseconds. No call waits for ever on a daemon that has stopped answering.
class Connection {
public:
  explicit Connection(Descriptor socket);
  explicit Connection(const Remote& remote); // The first call connects.
  ~Connection();

  CallResult<KeyedReply> compile(const CompileRequest& request, const Errand& errand = {});
  CallResult<DaemonStatus> status(std::chrono::milliseconds patience = answer_limit);
  CallResult<> stop();
  CallResult<ControlReply> clear_cache();
  CallResult<CacheChange> import_records(const ImportCall& records);
  CallResult<CacheChange> repair_cache();
  CallResult<TuningReply> change_tunings(const TuningChange& change);

  /// No call may follow. An exiting daemon waits for each caller to close or to acknowledge its farewell,
  /// and gRPC reads nothing between calls.
  void close();

private:
  struct Stub;
  std::unique_ptr<Stub> stub_;
};

} // namespace perch::rpc
