// Finds an artifact: in this process's memo, then in the cache, then by asking the daemon through a courier.
#pragma once

#include "client/courier/courier.h"
#include "client/guest/log.h"
#include "client/guest/sync.h"
#include "proto/artifact.h"

#include <functional>

namespace perch {

/// Lets another thread end a fetch's wait for the daemon. The request still goes out, so the cache is filled.
class Cancellation {
public:
  /// Not in a forked child, which shares the socket with its parent.
  void cancel();

  /// Reads a frame, unless cancelled before or meanwhile.
  Result<std::string> await_reply(int socket);

private:
  bool cancelled_ = false; // Both are under lock_state.
  int socket_ = -1;
};

struct Fetched {
  CompileStatus status = CompileStatus::unavailable;
  std::shared_ptr<const Artifact> artifact; // Set when compiled or cached.
  std::string error;                        // Set otherwise.
  const char* source = "";                  // "memo", "cache", "daemon" or "bytes".
  std::uint64_t compile_microseconds = 0;   // Known only if the daemon answered.
  std::string key;                          // Empty for bytes.
};

/// Blocks until there is an answer. Drops `undelivered` once the process may exit without losing the request.
/// Calls `on_miss` before it asks the daemon.
Fetched fetch(const DaemonAddress& daemon, const CompileRequest& request, const Log& log,
              Cancellation& cancellation, Activity::Ticket undelivered, const std::function<void()>& on_miss);

} // namespace perch
