// One connection to Redis or Valkey. hiredis goes no further than redis_link.cpp.
#pragma once

#include "daemon/fleet/settings.h"

#include <memory>
#include <span>

struct redisContext; // NOLINT(readability-identifier-naming): hiredis names it.

namespace perch {

struct RedisServer {
  std::string url;    // As it was given. It holds no secret.
  std::string socket; // A path, or else empty for `place`.
  rpc::HostAndPort place;
  std::string user;
  std::string database;
  std::string password_file; // Read for each connection, so that the password can be changed.
  std::chrono::milliseconds timeout;
};

/// From "redis://[USER@]HOST[:PORT][/DATABASE]" or "unix:PATH[?db=DATABASE]". Sends nothing.
Result<RedisServer> describe_redis(const RedisSettings& settings);

/// The IP addresses to try. This is the only step that has no time limit.
Result<std::vector<std::string>> resolve(const RedisServer& server);

/// A reply's elements, or else the reply alone. Nil is empty, and a number is in decimal.
using RedisReply = std::vector<std::string>;

/// A larger value is neither sent nor accepted.
inline constexpr std::size_t largest_redis_value = 64 << 20;

/// After a failure it is of no more use.
class RedisLink {
public:
  /// Logs in, and selects the database.
  static Result<RedisLink> open(const RedisServer& server, const std::string& ip_address);

  /// Has the server's timeout in all, and a little more for each byte that moves, so that a server that
  /// trickles holds nobody for long.
  Result<RedisReply> run(std::span<const std::string_view> command);

  /// Whether the server has closed it, as one does that restarts or finds it idle.
  bool is_closed() const;

private:
  struct Free {
    void operator()(redisContext* context) const;
  };

  std::unique_ptr<redisContext, Free> context_;
  std::chrono::milliseconds timeout_{};
};

} // namespace perch
