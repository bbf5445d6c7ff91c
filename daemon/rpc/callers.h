// Finds out who makes a call, and gives the call its id.
#pragma once

#include "daemon/rpc/listeners.h"
#include "daemon/service/caller.h"
#include "support/result.h"

#include <grpcpp/server_context.h>

#include <atomic>
#include <map>
#include <mutex>

namespace perch::rpc {

enum class Right { ask, administer };

struct Visit {
  Caller caller;
  std::string id;
};

/// Any thread may call any method.
class Callers {
public:
  explicit Callers(Listeners& listeners);

  const Listeners& listeners() const { return listeners_; }

  /// Comes before gRPC is given the descriptor.
  void adopt(int descriptor, Caller caller);

  /// Begins every call. The id goes into its initial metadata, even if it is refused.
  tl::expected<Visit, grpc::Status> receive(grpc::ServerContext& context, Right needed);

private:
  tl::expected<Caller, grpc::Status> identify(const grpc::ServerContext& context);

  Listeners& listeners_;
  std::atomic<std::uint64_t> next_id_;
  std::mutex mutex_;
  std::map<std::string, Caller> adopted_; // By gRPC's name for the peer.
};

grpc::Status check_right(const Caller& caller, Right needed);

/// Whether text from a caller is short and plain enough to stand as it is in logs, tables and metadata.
bool is_plain_label(std::string_view text);

} // namespace perch::rpc
