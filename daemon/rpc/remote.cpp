#include "daemon/rpc/remote.h"

#include "daemon/rpc/tokens.h"
#include "support/environment.h"

namespace perch::rpc {
namespace {

Result<> check_exposure(const Endpoint& endpoint, const ClientSecurity& security) {
  if (endpoint.port == 0)
    return failure(endpoint.url() + " cannot be called: its port is 0");
  if (endpoint.tls || endpoint.is_loopback())
    return {};
  if (!security.allow_plain_tcp)
    return failure(endpoint.url() +
                   " is plain TCP beyond loopback, so anyone on the way could send native code;"
                   " use tls://, or set PERCH_ALLOW_PLAIN_TCP=1");
  if (!security.token_file.empty() && !security.allow_plain_token)
    return failure("the token would go to " + endpoint.url() +
                   " in the clear; use tls://, or set PERCH_ALLOW_PLAIN_TOKEN=1");
  return {};
}

template <typename T>
Result<> take(Result<T> read, T& place, const char* setting) {
  if (!read)
    return failure(setting + (": " + read.error()));
  place = std::move(*read);
  return {};
}

} // namespace

Result<ClientSecurity> client_security_from_environment() {
  ClientSecurity security{variable("PERCH_TLS_CA"), variable("PERCH_TLS_CERT"), variable("PERCH_TLS_KEY"),
                          variable("PERCH_TOKEN_FILE")};
  for (const auto& [name, value] : {std::pair{"PERCH_ALLOW_PLAIN_TCP", &security.allow_plain_tcp},
                                    {"PERCH_ALLOW_PLAIN_TOKEN", &security.allow_plain_token}})
    if (const Result<> read = take(parse_switch(variable(name, "0")), *value, name); !read)
      return failure(read.error());
  return security;
}

Result<Remote> prepare_remote(const Endpoint& endpoint, const ClientSecurity& security) {
  Remote remote{endpoint};
  Result<> ready = check_exposure(endpoint, security);
  if (ready && security.tls_cert.empty() != security.tls_key.empty())
    return failure("PERCH_TLS_CERT and PERCH_TLS_KEY go together, but only one of them is set");
  if (ready && !security.token_file.empty())
    ready = take(read_token(security.token_file), remote.token, "PERCH_TOKEN_FILE");
  if (ready && endpoint.tls && !security.tls_ca.empty())
    ready = take(read_authorities(security.tls_ca), remote.authorities, "PERCH_TLS_CA");
  if (ready && endpoint.tls && !security.tls_cert.empty())
    ready = take(read_identity(security.tls_cert, security.tls_key), remote.identity, "PERCH_TLS_CERT");
  return ready.map([&] { return std::move(remote); });
}

} // namespace perch::rpc
