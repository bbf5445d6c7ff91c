// What `perch cache import` and `perch cache verify --repair` ask of perchd, and what it answers.
#pragma once

#include "support/result.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

struct ImportCall {
  std::vector<std::string> records; // Sealed, as in cache/bundle.h.
  std::string secret;               // Of their key. Only a daemon that has no key of its own uses it.
};

struct CacheChange {
  std::string error;           // One line, or empty.
  std::uint64_t stored = 0;    // An import's entries end as one of these three.
  std::uint64_t present = 0;   // The cache had a good one already.
  std::uint64_t too_large = 0; // For the size limit.
  std::uint64_t tunings = 0;   // Added by an import, or salvaged by a repair.
  std::uint64_t evicted = 0;   // To make room.
  std::uint64_t removed = 0;   // Damaged rows.
  std::string set_aside;       // Where the database went, if it was damaged as a whole.
};

std::string encode(const ImportCall& call);
std::string encode(const CacheChange& change);
Result<ImportCall> decode_import_call(std::string_view bytes);
Result<CacheChange> decode_cache_change(std::string_view bytes);

} // namespace perch
