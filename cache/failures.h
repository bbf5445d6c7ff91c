// Compiles that crashed or ran out of time or memory, kept for a while so that they do not repeat. Each
// function throws sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "cache/provenance.h"

#include <optional>

namespace perch {

/// Past this many, those that would expire first are dropped.
inline constexpr std::int64_t most_failures = 1000;

struct RememberedFailure {
  std::string reason; // As in proto/reasons.h.
  std::string error;
  std::int64_t until = 0; // A Unix time.
  Provenance tools;
  std::string limits; // Whatever else decided the outcome, as text.
};

void insert_failure(sql::Database& database, const Key& key, std::int64_t toolchain,
                    const RememberedFailure& failure);

/// No value once it has expired.
std::optional<RememberedFailure> find_failure(sql::Database& database, const Key& key);

} // namespace perch
