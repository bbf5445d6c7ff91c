#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace perch {

using Digest = std::array<unsigned char, 32>;

/// BLAKE2b-256 of the bytes.
Digest hash(std::string_view bytes);

/// Lower-case hexadecimal.
std::string to_hex(const Digest& digest);

/// Hashes a list of labelled fields. Lengths are hashed too, so two different lists never give one stream.
class FieldHasher {
public:
  FieldHasher();
  FieldHasher& add(std::string_view label, std::string_view value);
  Digest finish();

private:
  alignas(64) unsigned char state_[384]; // libsodium's, kept opaque so that its headers go no further.
};

} // namespace perch
