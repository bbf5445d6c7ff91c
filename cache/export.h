#pragma once

#include "cache/seal.h"

#include <functional>

namespace perch {

struct Exported {
  std::uint64_t entries = 0;
  std::uint64_t tunings = 0;
  std::uint64_t left_out = 0; // Entries that are stale, corrupt, or too large for a record.
  std::uint64_t bytes = 0;
};

/// Gives `write` a bundle of the cache, piece by piece. Read-only, and needs no daemon.
///
/// Tunings come first, since importing one removes the entries that were compiled without it. Entries follow,
/// least recently used first, so a smaller cache ends up with the right ones. Parts stay behind: their keys
/// name this machine's tools.
Result<Exported> export_cache(const std::string& cache_directory, const SealKey& key,
                              const std::function<Result<>(std::string_view)>& write);

} // namespace perch
