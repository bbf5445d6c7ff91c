#include "daemon/rpc/endpoint.h"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace perch::rpc {
namespace {

/// An IPv4 address comes back mapped into IPv6.
bool read_address(const std::string& host, in6_addr& address) {
  return inet_pton(AF_INET6, (host.find(':') == std::string::npos ? "::ffff:" + host : host).c_str(),
                   &address) == 1 &&
         host.find_first_of(".:") != std::string::npos;
}

/// Nothing here may mean something to gRPC's URI parser.
bool is_name(std::string_view host) {
  return host.size() <= 253 && std::ranges::all_of(host, [](unsigned char letter) {
           return std::isalnum(letter) || letter == '-' || letter == '.' || letter == '_';
         });
}

} // namespace

std::string HostAndPort::text() const {
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

std::string HostAndPort::literal() const {
  if (strcasecmp(host.c_str(), "localhost") == 0)
    return "127.0.0.1";
  in6_addr address{};
  return read_address(host, address) ? host : "";
}

bool HostAndPort::is_loopback() const {
  in6_addr address{};
  return read_address(literal(), address) &&
         (IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == 127));
}

Result<HostAndPort> parse_host_and_port(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']'))
    return failure("it has no port");
  HostAndPort parsed{std::string(text.substr(0, colon))};
  std::string& host = parsed.host;
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed)
    host = host.substr(1, host.size() - 2);
  const bool has_colon = host.find(':') != std::string::npos;

  if (host.empty())
    return failure("it has no host");
  if (has_colon && !bracketed)
    return failure("an IPv6 address goes in brackets, as in [::1]:7411");
  if (bracketed && (!has_colon || parsed.literal().empty()))
    return failure("what is in brackets is not an IPv6 address");
  if (!bracketed && !is_name(host))
    return failure("its host is neither a name nor an IP address");
  if (host.find_first_not_of("0123456789.") == std::string::npos && parsed.literal().empty())
    return failure("its host is not an IPv4 address");

  const char* end = text.data() + text.size();
  if (const auto read = std::from_chars(text.data() + colon + 1, end, parsed.port);
      read.ec != std::errc() || read.ptr != end)
    return failure("its port is not a number up to 65535");
  return parsed;
}

Result<Endpoint> parse_endpoint(std::string_view text) {
  const bool plain = text.starts_with("tcp://");
  if (plain || text.starts_with("tls://"))
    text.remove_prefix(6);
  else if (text.find("://") != std::string_view::npos)
    return failure("it starts with neither tls:// nor tcp://");
  return parse_host_and_port(text).map(
      [&](HostAndPort&& place) { return Endpoint{std::move(place), !plain}; });
}

} // namespace perch::rpc
