// What one replica tells the others about a key.
#pragma once

#include "cache/seal.h"
#include "proto/request.h"

namespace perch {

struct SharedEntry {
  CompileReply reply;
  std::uint64_t until =
      0; // A Unix time, or zero. Sealed, unlike Redis's expiry, so that it cannot be put off.

  // The rest is for a failure.
  std::string limits;     // Of the worker that failed.
  std::string witness;    // The replica that it happened to.
  bool confirmed = false; // Nothing is likely to be gained by trying it on another.
};

std::string seal_entry(const SealKey& key, const std::string& name, const SharedEntry& entry);

/// Fails unless a holder of the key sealed it under this name, and any artifact in it is sound.
Result<SharedEntry> open_entry(const SealKey& key, const std::string& name, std::string_view sealed);

} // namespace perch
