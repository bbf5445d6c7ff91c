#pragma once

#include "daemon/rpc/endpoint.h"

#include <vector>

namespace perch::rpc {

/// docs/fleet.md says what each means. A path may be empty.
struct ListenSettings {
  std::vector<std::string> addresses;
  std::string cert;
  std::string key;
  std::string client_ca;
  std::string tokens;
  std::vector<std::string> admins; // Common names in clients' certificates.
  bool allow_plain = false;
  bool allow_anonymous = false;
};

/// Refuses whatever is unsafe and was not asked for, and any file that is unfit. Opens no port.
Result<std::vector<Endpoint>> check_listen_settings(const ListenSettings& settings);

} // namespace perch::rpc
