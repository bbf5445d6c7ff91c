// Bearer tokens and passwords, which come only from files. No message quotes any part of such a file.
#pragma once

#include "support/hash.h"
#include "support/result.h"

#include <optional>
#include <string>
#include <vector>

namespace perch::rpc {

inline constexpr std::string_view token_header = "authorization";
inline constexpr std::string_view token_prefix = "Bearer ";

/// A file's one line, without the space around it.
Result<std::string> read_secret(const std::string& path);

/// The same, if it has the form of a token.
Result<std::string> read_token(const std::string& path);

struct Bearer {
  std::string label;
  bool may_administer = false;
  Digest token; // Hashed, so that all are of one length.
};

/// Each line is blank, a comment after #, or "LABEL TOKEN" with perhaps "admin" after it.
Result<std::vector<Bearer>> read_bearers(const std::string& path);

/// Takes as long whichever token it is given, but for its length.
std::optional<Bearer> find_bearer(const std::vector<Bearer>& bearers, std::string_view token);

} // namespace perch::rpc
