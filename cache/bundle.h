// A bundle carries a cache's entries and tunings to another machine, through places that are not trusted.
//
//   header   8 bytes   "PERCHBDL"
//            4 bytes   the format's version, 1
//           16 bytes   the fingerprint of the key, so that a wrong key can be told from tampering
//   record   4 bytes   the length of what follows, from 32 bytes to 256 MiB
//                      a BundleRecord as a protobuf message (bundle.cpp numbers the fields), sealed
//   ...
//   end      4 bytes   zero
//           64 bytes   the hash of the header and of every record's tag in order, sealed
//
// Numbers are little-endian, and sealing is as in seal.h. Each record has its own seal, so a bundle of any
// size is read with the memory of one record, nothing is decoded before it is known to be genuine, and perchd
// can check records that reach it a few at a time. An entry's key is inside its seal, so it cannot be moved
// under another. The end shows that no record was dropped, repeated, reordered or taken from another bundle.
// Nothing is hidden or compressed.
//
// A later version may add fields to a record, which this one skips. Any other change raises the version.
#pragma once

#include "cache/entries.h"
#include "cache/seal.h"

#include <functional>

namespace perch {

inline constexpr std::size_t largest_record = 256 << 20;

struct BundleRecord {
  std::vector<Tuning> tunings;
  Entry entry; // Its key is empty if there is none.
  bool operator==(const BundleRecord&) const = default;
};

std::string seal_record(const SealKey& key, const BundleRecord& record);

/// Safe on any bytes. What it returns is fit to store: an entry's artifact decodes.
Result<BundleRecord> open_record(const SealKey& key, std::string_view sealed);

/// Makes a bundle's bytes, piece by piece and in this order.
class BundleEncoder {
public:
  explicit BundleEncoder(const SealKey& key) : key_(key) {}
  std::string header();
  std::string record(std::string_view sealed);
  std::string end();

private:
  FieldHasher chain_;
  SealKey key_;
};

/// Gives at most `most` bytes, and none only at the end.
using ByteSource = std::function<Result<std::string>(std::size_t most)>;

/// Safe on any bytes. Calls `take` with each record that open_record accepts, still sealed. The bundle is
/// whole only if this succeeds, so to take all or nothing, read it twice.
Result<> read_bundle(const SealKey& key, const ByteSource& source,
                     const std::function<Result<>(std::string sealed)>& take);

/// For a bundle in memory, which must outlive the source.
ByteSource source_of(std::string_view bytes);

} // namespace perch
