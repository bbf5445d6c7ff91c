#include "cache/seal.h"

#include "support/descriptor.h"
#include "support/files.h"

#include <fcntl.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_verify_32.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

namespace perch {
namespace {

constexpr std::size_t shortest_key = 32;
constexpr std::size_t longest_key_file = 4096;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// The name is hashed first, so it has one length, and no part of it can pass for the bytes.
Digest tag_of(const SealKey& key, std::string_view name, std::string_view bytes) {
  const Digest label = hash(name);
  crypto_generichash_blake2b_state state;
  Digest tag;
  crypto_generichash_blake2b_init(&state, key.secret.data(), key.secret.size(), tag.size());
  crypto_generichash_blake2b_update(&state, label.data(), label.size());
  crypto_generichash_blake2b_update(&state, bytes_of(bytes), bytes.size());
  crypto_generichash_blake2b_final(&state, tag.data(), tag.size());
  return tag;
}

std::string_view trimmed(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF"))
    text.remove_prefix(3);
  constexpr std::string_view space = " \t\r\n";
  const std::size_t first = text.find_first_not_of(space);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(space) + 1 - first);
}

} // namespace

Result<SealKey> read_seal_key(const std::string& path) {
  const std::string subject = "the key file " + path;
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return system_failure("cannot read " + subject);
  // Root's file with a group that may read it is how systemd and Kubernetes hand a secret to a service.
  const mode_t allowed = file.st_uid == 0 && geteuid() != 0 ? S_IRGRP : 0;
  if (S_ISREG(file.st_mode) && (file.st_mode & 0066 & ~allowed))
    return failure(subject + " is not private: other users can read or write it; run chmod 600 on it");
  const Result<std::string> text = read_file(path, 1 << 20);
  if (!text)
    return failure(text.error());
  const std::string_view line = trimmed(*text);
  if (line.size() < shortest_key || text->size() > longest_key_file)
    return failure(subject + " must hold from 32 to 4096 characters; make one with perch cache keygen");
  return SealKey{FieldHasher().add("seal key", line).finish()};
}

Result<> create_seal_key(const std::string& path) {
  Digest random;
  if (getentropy(random.data(), random.size()) != 0)
    return system_failure("cannot get random bytes");
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file)
    return system_failure("cannot create " + path);
  const Result<> written = write_all(file.get(), to_hex(random) + "\n");
  if (written)
    return {};
  unlink(path.c_str());
  return failure("cannot write " + path + ": " + written.error());
}

std::string fingerprint(const SealKey& key) {
  return to_hex(tag_of(key, "fingerprint", "")).substr(0, 16);
}

std::string seal(const SealKey& key, std::string_view name, std::string_view bytes) {
  const Digest tag = tag_of(key, name, bytes);
  std::string sealed(tag.begin(), tag.end());
  sealed += bytes;
  return sealed;
}

Result<std::string_view> unseal(const SealKey& key, std::string_view name, std::string_view sealed) {
  if (sealed.size() < seal_bytes ||
      crypto_verify_32(bytes_of(sealed), tag_of(key, name, sealed.substr(seal_bytes)).data()) != 0)
    return failure("its seal does not match: it was altered, moved, or sealed with another key");
  return sealed.substr(seal_bytes);
}

} // namespace perch
