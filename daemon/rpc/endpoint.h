// TCP addresses, as people write them.
#pragma once

#include "support/result.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace perch::rpc {

struct HostAndPort {
  std::string host; // A name, or an IP address without brackets.
  std::uint16_t port = 0;

  /// "example.org:7411" or "[::1]:7411".
  std::string text() const;

  /// An IP address for one that is written out or for "localhost", and otherwise empty.
  std::string literal() const;

  /// Asks no resolver, whose answer could be another by the time of connecting. So of all names only
  /// "localhost" counts, and whoever relies on this must connect to literal().
  bool is_loopback() const;
};

/// A failure here and below says what is wrong, and leaves it to the caller to quote the text.
Result<HostAndPort> parse_host_and_port(std::string_view text);

struct Endpoint : HostAndPort {
  bool tls = true;

  /// "tls://example.org:7411"
  std::string url() const { return (tls ? "tls://" : "tcp://") + text(); }
};

/// "tls://HOST:PORT", "tcp://HOST:PORT" for no encryption, or "HOST:PORT", which means the first.
Result<Endpoint> parse_endpoint(std::string_view text);

} // namespace perch::rpc
