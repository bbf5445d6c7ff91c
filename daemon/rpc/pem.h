// Reads certificates and keys, and says what is wrong with them. gRPC takes any text, and then fails each
// handshake with no word of the file.
#pragma once

#include "support/result.h"

#include <string>

namespace perch::rpc {

/// The text of a file that holds one certificate or more.
Result<std::string> read_authorities(const std::string& path);

struct Identity {
  std::string chain; // Both are PEM.
  std::string key;
};

/// Fails unless the first certificate is valid now, and the key is its own and has no passphrase.
Result<Identity> read_identity(const std::string& certificate_path, const std::string& key_path);

} // namespace perch::rpc
