#include "daemon/fleet/redis_link.h"
#include "daemon/rpc/tokens.h"
#include "support/files.h"

#include <netdb.h>
#include <sys/un.h>

namespace perch {
namespace {

/// Removes and returns what follows the last `mark`.
std::string take_after(std::string_view& text, std::string_view mark) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos)
    return {};
  return std::string(std::exchange(text, text.substr(0, at)).substr(at + mark.size()));
}

Result<> parse_socket(std::string_view text, RedisServer& server) {
  server.database = take_after(text, "?db=");
  server.socket = absolute_path(std::string(text));
  if (text.empty() || server.socket.size() >= sizeof sockaddr_un::sun_path)
    return failure("a socket's path must have 1 to 107 bytes");
  return {};
}

Result<> parse_url(std::string_view text, RedisServer& server) {
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    server.user = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  if (server.user.find(':') != std::string::npos)
    return failure("the password may not be in the address, which others can see; use redis-password-file");
  server.database = take_after(text, "/");
  const bool has_port = !text.ends_with(']') && text.find(':') != std::string_view::npos;
  return rpc::parse_host_and_port(std::string(text) + (has_port ? "" : ":6379"))
      .map([&](rpc::HostAndPort&& place) { server.place = std::move(place); });
}

Result<> parse_address(std::string_view text, RedisServer& server) {
  if (text.starts_with("unix:"))
    return parse_socket(text.substr(5), server);
  if (text.starts_with("redis://") || text.starts_with("valkey://"))
    return parse_url(text.substr(text.find("//") + 2), server);
  if (text.starts_with("rediss://") || text.starts_with("valkeys://"))
    return failure("perchd has no TLS for Redis; run a tunnel such as stunnel, and name its local end");
  return failure("the address must be redis://[USER@]HOST[:PORT][/DATABASE], or unix:PATH");
}

} // namespace

// The address is not quoted until it is known to hold no password.
Result<RedisServer> describe_redis(const RedisSettings& settings) {
  RedisServer server{
      .url = settings.address, .password_file = settings.password_file, .timeout = settings.timeout};
  if (const Result<> parsed = parse_address(settings.address, server); !parsed)
    return failure("redis: " + parsed.error());
  if (server.database.find_first_not_of("0123456789") != std::string::npos)
    return failure("redis: the database must be a number");
  if (server.socket.empty() && !server.place.is_loopback() && !settings.allow_plain)
    return failure("redis: " + server.url +
                   " is plain TCP beyond loopback, where its password and the artifacts can be read;"
                   " use a tunnel, or set redis-allow-plain");
  if (!server.user.empty() && server.password_file.empty())
    return failure("redis: a user needs redis-password-file");
  if (!server.password_file.empty())
    if (const Result<std::string> password = rpc::read_secret(server.password_file); !password)
      return failure("redis-password-file: " + password.error());
  return server;
}

Result<std::vector<std::string>> resolve(const RedisServer& server) {
  if (const std::string literal = server.place.literal(); !literal.empty() || !server.socket.empty())
    return std::vector{literal};
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(server.place.host.c_str(), nullptr, &wanted, &found))
    return failure("cannot resolve " + server.place.host + ": " + gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::vector<std::string> addresses;
  for (char text[NI_MAXHOST]; found; found = found->ai_next)
    if (getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, nullptr, 0, NI_NUMERICHOST) == 0)
      addresses.emplace_back(text);
  return addresses;
}

} // namespace perch
