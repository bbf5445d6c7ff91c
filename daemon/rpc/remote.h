// What a courier, or a daemon with upstreams, needs in order to call a daemon over TCP.
#pragma once

#include "daemon/rpc/endpoint.h"
#include "daemon/rpc/pem.h"

namespace perch::rpc {

/// Each is named after its setting. A path may be empty.
struct ClientSecurity {
  std::string tls_ca; // Empty for the system's authorities.
  std::string tls_cert;
  std::string tls_key;
  std::string token_file;
  bool allow_plain_tcp = false; // These two are about addresses beyond loopback.
  bool allow_plain_token = false;
};

Result<ClientSecurity> client_security_from_environment();

struct Remote {
  Endpoint endpoint;
  std::string authorities; // PEM. This and the next two may be empty.
  Identity identity;
  std::string token;
};

/// Refuses whatever is unsafe and was not asked for, and reads the files afresh. Sends nothing.
Result<Remote> prepare_remote(const Endpoint& endpoint, const ClientSecurity& security);

} // namespace perch::rpc
