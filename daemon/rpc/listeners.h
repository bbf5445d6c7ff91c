// perchd's TCP ports, and who may call through them.
#pragma once

#include "daemon/rpc/listen_settings.h"
#include "daemon/rpc/tokens.h"
#include "daemon/service/caller.h"
#include "proto/fleet_status.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

namespace grpc {
class ServerBuilder;
class ServerContextBase;
} // namespace grpc

namespace perch::rpc {

/// Once the server has started, any thread may call `identify` and `describe`.
class Listeners {
public:
  /// Fails as check_listen_settings does, and for an address that cannot be bound. There may be no address.
  static Result<std::unique_ptr<Listeners>> create(const ListenSettings& settings);

  ~Listeners();

  /// This must outlive the server.
  void add_to(grpc::ServerBuilder& builder);

  /// The caller behind a call that came over TCP, or what it is to be told. Files are read again when they
  /// change: certificates for new connections, and tokens for new calls.
  Result<Caller> identify(const grpc::ServerContextBase& context);

  void describe(FleetStatus& status) const;

private:
  using Clock = std::chrono::steady_clock;

  Listeners(ListenSettings settings, std::vector<Endpoint> endpoints);
  Result<Caller> recognise(const grpc::ServerContextBase& context);
  std::shared_ptr<const std::vector<Bearer>> bearers();

  const ListenSettings settings_;
  const std::vector<Endpoint> endpoints_;
  std::vector<int> ports_; // gRPC fills them in.
  std::atomic<std::uint64_t> refused_ = 0;

  std::mutex mutex_; // Guards all that follows.
  std::shared_ptr<const std::vector<Bearer>> bearers_ = std::make_shared<std::vector<Bearer>>();
  Clock::time_point next_reading_;
  Clock::time_point next_warning_;
  std::string last_fault_;
};

} // namespace perch::rpc
