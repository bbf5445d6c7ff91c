#include "daemon/rpc/listen_settings.h"

#include "daemon/rpc/pem.h"
#include "daemon/rpc/tokens.h"

namespace perch::rpc {
namespace {

Result<> check_endpoint(const Endpoint& endpoint, const ListenSettings& settings) {
  if (endpoint.literal().empty())
    return failure("its host must be an IP address or localhost; 0.0.0.0 or [::] means every interface");
  if (endpoint.tls && (settings.cert.empty() || settings.key.empty()))
    return failure("TLS needs listen-cert and listen-key");
  if (!endpoint.tls && !endpoint.is_loopback() && !settings.allow_plain)
    return failure("it is plain TCP beyond loopback; use tls://, or set listen-allow-plain");
  if (settings.tokens.empty() && (!endpoint.tls || settings.client_ca.empty()) && !settings.allow_anonymous)
    return failure(std::string("anyone could call it; set listen-tokens") +
                   (endpoint.tls ? ", listen-client-ca" : "") + " or listen-allow-anonymous");
  return {};
}

Result<> check_files(const ListenSettings& settings) {
  if (!settings.cert.empty() && !settings.key.empty())
    if (const Result<Identity> read = read_identity(settings.cert, settings.key); !read)
      return failure("listen-cert and listen-key: " + read.error());
  if (!settings.client_ca.empty())
    if (const Result<std::string> read = read_authorities(settings.client_ca); !read)
      return failure("listen-client-ca: " + read.error());
  if (!settings.tokens.empty())
    if (const auto read = read_bearers(settings.tokens); !read || read->empty())
      return failure("listen-tokens: " + (read ? settings.tokens + " holds no token" : read.error()));
  if (!settings.admins.empty() && settings.client_ca.empty())
    return failure("listen-admins names certificates, and so needs listen-client-ca");
  return {};
}

} // namespace

Result<std::vector<Endpoint>> check_listen_settings(const ListenSettings& settings) {
  std::vector<Endpoint> endpoints;
  for (const std::string& address : settings.addresses) {
    const Result<Endpoint> endpoint = parse_endpoint(address);
    const Result<> fit =
        endpoint.and_then([&](const Endpoint& parsed) { return check_endpoint(parsed, settings); });
    if (!fit)
      return failure("cannot listen at " + address + ": " + fit.error());
    endpoints.push_back(*endpoint);
  }
  if (endpoints.empty())
    return endpoints;
  return check_files(settings).map([&] { return std::move(endpoints); });
}

} // namespace perch::rpc
