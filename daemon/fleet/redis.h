// Connections to Redis, behind a circuit breaker.
//
// Any failure opens the breaker, and from then on every command fails at once. Only a thread of its own
// closes it again, so no request ever pays for finding out whether Redis is back, or for resolving its name.
#pragma once

#include "daemon/fleet/redis_link.h"
#include "proto/fleet_status.h"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

namespace perch {

/// Any thread may call any method.
class Redis {
public:
  explicit Redis(RedisServer server);
  ~Redis();

  /// No value if Redis is down or slow, or refused the command.
  std::optional<RedisReply> run(std::span<const std::string_view> command);

  PeerStatus status();

private:
  enum class State { unknown, up, down };

  void watch();
  void reconnect();
  void open_breaker_locked(const std::string& fault);

  const RedisServer server_;
  std::mutex mutex_; // Guards all that follows.
  std::condition_variable changed_;
  std::condition_variable stop_;
  State state_ = State::unknown;
  std::string ip_address_; // That last answered.
  std::vector<RedisLink> idle_;
  unsigned busy_ = 0;
  PeerStatus status_;
  bool stopping_ = false;
  std::thread watcher_;
};

} // namespace perch
