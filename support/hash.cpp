// sodium_init is never called: it reads the kernel's entropy, which can block or abort, and only BLAKE2b is
// used here. Without it libsodium runs its portable implementation, which needs no set-up.
#include "support/hash.h"

#include <sodium/crypto_generichash_blake2b.h>

#include <cstdlib>

// libsodium's own is in one file with sodium_init, which brings in every cipher: a quarter of a megabyte. It
// is for arguments that nothing here passes.
extern "C" [[gnu::weak, noreturn]] void sodium_misuse() {
  std::abort();
}

namespace perch {
namespace {

using State = crypto_generichash_blake2b_state;

State* as_state(unsigned char* bytes) {
  return reinterpret_cast<State*>(bytes);
}

} // namespace

Digest hash(std::string_view bytes) {
  Digest digest;
  crypto_generichash_blake2b(digest.data(), digest.size(),
                             reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr, 0);
  return digest;
}

std::string to_hex(const Digest& digest) {
  std::string text;
  for (const unsigned char byte : digest) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

FieldHasher::FieldHasher() {
  static_assert(sizeof state_ >= sizeof(State) && alignof(FieldHasher) >= alignof(State));
  crypto_generichash_blake2b_init(as_state(state_), nullptr, 0, sizeof(Digest));
}

FieldHasher& FieldHasher::add(std::string_view label, std::string_view value) {
  for (const std::string_view part : {label, value}) {
    const std::uint64_t length = part.size();
    crypto_generichash_blake2b_update(as_state(state_), reinterpret_cast<const unsigned char*>(&length),
                                      sizeof length);
    crypto_generichash_blake2b_update(as_state(state_), reinterpret_cast<const unsigned char*>(part.data()),
                                      length);
  }
  return *this;
}

Digest FieldHasher::finish() {
  Digest digest;
  crypto_generichash_blake2b_final(as_state(state_), digest.data(), digest.size());
  return digest;
}

} // namespace perch
