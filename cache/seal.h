// An artifact is native code, so one that comes from outside the cache directory must show that a holder of
// the configured secret made it. Sealed bytes are a 32-byte tag and then the bytes themselves, in the clear.
// The tag is keyed BLAKE2b of a name and the bytes, so what was sealed under one name opens under no other.
#pragma once

#include "support/hash.h"
#include "support/result.h"

namespace perch {

struct SealKey {
  Digest secret{};
  bool operator==(const SealKey&) const = default;
};

/// The file holds one line of at least 32 characters. A BOM, and white space around it, are ignored. A file
/// that others can read or write is refused, unless root only lends it to this user through its group.
Result<SealKey> read_seal_key(const std::string& path);

/// Makes a file with a new random key, which only its owner can read. Never replaces one.
Result<> create_seal_key(const std::string& path);

/// Tells keys apart for people, and gives nothing away: 16 hexadecimal digits.
std::string fingerprint(const SealKey& key);

inline constexpr std::size_t seal_bytes = sizeof(Digest);

/// `name` says what the bytes are and where they belong, such as "redis entry " and a cache key.
std::string seal(const SealKey& key, std::string_view name, std::string_view bytes);

/// The part of `sealed` that was given to `seal`. Fails for another key, another name, or any change.
Result<std::string_view> unseal(const SealKey& key, std::string_view name, std::string_view sealed);

} // namespace perch
