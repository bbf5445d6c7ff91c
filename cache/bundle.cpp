#include "cache/bundle.h"

#include "proto/wire.h"

#include <algorithm>

namespace perch {
namespace {

constexpr std::string_view magic = "PERCHBDL";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t fingerprint_bytes = 16;
constexpr std::size_t number_bytes = 4;
constexpr std::string_view record_name = "bundle 1 record";
constexpr std::string_view end_name = "bundle 1 end";

struct WireRecord {
  std::string tunings; // An encoded TuningChange that stores them.
  Entry entry;
};

std::string bytes_of(std::uint32_t number) {
  std::string bytes;
  for (std::size_t i = 0; i < number_bytes; ++i)
    bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

std::uint32_t number_in(std::string_view bytes) {
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < number_bytes; ++i)
    number |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return number;
}

/// Fewer only at the end. Memory grows with what arrives, and not with what a length claims.
Result<std::string> read_up_to(const ByteSource& source, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const Result<std::string> piece = source(std::min<std::size_t>(size - bytes.size(), 1 << 20));
    if (!piece)
      return piece;
    if (piece->empty())
      break;
    bytes += *piece;
  }
  return bytes;
}

Result<std::string> read_exactly(const ByteSource& source, std::size_t size, const std::string& place) {
  Result<std::string> bytes = read_up_to(source, size);
  if (bytes && bytes->size() < size)
    return failure("the bundle is truncated: it ends " + place);
  return bytes;
}

Result<> check_header(const SealKey& key, std::string_view header) {
  if (header.empty())
    return failure("it is empty, and not a Perch bundle");
  if (!magic.starts_with(header.substr(0, magic.size())))
    return failure("it is not a Perch bundle");
  if (header.size() < magic.size() + number_bytes + fingerprint_bytes)
    return failure("the bundle is truncated: it ends in its header");
  if (const std::uint32_t version = number_in(header.substr(magic.size())); version != format_version)
    return failure("the bundle has format " + std::to_string(version) + ", but this Perch reads format " +
                   std::to_string(format_version));
  const std::string_view theirs = header.substr(magic.size() + number_bytes);
  if (theirs.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return failure("the bundle was altered: its header is damaged");
  if (theirs != fingerprint(key))
    return failure("the bundle was sealed with another key: its fingerprint is " + std::string(theirs) +
                   ", and this key's is " + fingerprint(key));
  return {};
}

} // namespace

template <>
struct wire::Fields<Entry> {
  static void visit(auto& x, auto&& field) {
    field(1, x.key);
    field(2, x.artifact);
    field(3, x.compile_microseconds);
    field(4, x.gpu_arch);
    field(5, x.cpu_level);
    field(6, x.options);
    field(7, x.key_fields);
    field(8, x.source);
    field(9, x.tunings);
  }
};

template <>
struct wire::Fields<WireRecord> {
  static void visit(auto& x, auto&& field) {
    field(1, x.tunings);
    field(2, x.entry);
  }
};

std::string seal_record(const SealKey& key, const BundleRecord& record) {
  return seal(key, record_name,
              wire::payload(WireRecord{encode(TuningChange{.store = record.tunings}), record.entry}));
}

Result<BundleRecord> open_record(const SealKey& key, std::string_view sealed) {
  Result<WireRecord> record = unseal(key, record_name, sealed).and_then([](std::string_view bytes) {
    return wire::parse<WireRecord>(bytes, "record");
  });
  if (!record)
    return failure(record.error());
  Result<TuningChange> tunings = decode_tuning_change(record->tunings);
  if (!tunings)
    return failure(tunings.error());
  if (const Entry& entry = record->entry; entry != Entry()) {
    if (entry.key.size() != 2 * sizeof(Digest) ||
        entry.key.find_first_not_of("0123456789abcdef") != std::string::npos)
      return failure("its entry has a malformed key");
    if (const Result<Artifact> artifact = decode_artifact(entry.artifact); !artifact)
      return failure(artifact.error());
  }
  return BundleRecord{std::move(tunings->store), std::move(record->entry)};
}

std::string BundleEncoder::header() {
  std::string header = std::string(magic) + bytes_of(format_version) + fingerprint(key_);
  chain_.add("header", header);
  return header;
}

std::string BundleEncoder::record(std::string_view sealed) {
  chain_.add("record", sealed.substr(0, seal_bytes));
  return bytes_of(static_cast<std::uint32_t>(sealed.size())).append(sealed);
}

std::string BundleEncoder::end() {
  const Digest chain = chain_.finish();
  return bytes_of(0) + seal(key_, end_name, std::string(chain.begin(), chain.end()));
}

Result<> read_bundle(const SealKey& key, const ByteSource& source,
                     const std::function<Result<>(std::string sealed)>& take) {
  const Result<std::string> header = read_up_to(source, magic.size() + number_bytes + fingerprint_bytes);
  if (Result<> checked = header.and_then([&](std::string_view bytes) { return check_header(key, bytes); });
      !checked)
    return checked;
  FieldHasher chain;
  chain.add("header", *header);

  for (std::size_t number = 1;; ++number) {
    const std::string name = "record " + std::to_string(number);
    const Result<std::uint32_t> size =
        read_exactly(source, number_bytes, "before its last seal").map(number_in);
    if (!size)
      return failure(size.error());
    if (*size == 0)
      break;
    if (*size > largest_record)
      return failure("the bundle was altered: " + name + " claims to pass the limit of 256 MiB");
    Result<std::string> sealed = read_exactly(source, *size, "in " + name);
    if (!sealed)
      return failure(sealed.error());
    if (const Result<BundleRecord> record = open_record(key, *sealed); !record)
      return failure("the bundle's " + name + " is refused: " + record.error());
    chain.add("record", std::string_view(*sealed).substr(0, seal_bytes));
    if (Result<> taken = take(std::move(*sealed)); !taken)
      return taken;
  }

  const Result<std::string> end = read_exactly(source, seal_bytes + sizeof(Digest), "in its last seal");
  if (!end)
    return failure(end.error());
  const Digest expected = chain.finish();
  if (unseal(key, end_name, *end).value_or("") != std::string(expected.begin(), expected.end()))
    return failure("the bundle was altered: its last seal does not match its records");
  const Result<std::string> rest = source(1);
  if (!rest)
    return failure(rest.error());
  if (!rest->empty())
    return failure("the bundle was altered: there are bytes after its last seal");
  return {};
}

ByteSource source_of(std::string_view bytes) {
  return [bytes](std::size_t most) mutable -> Result<std::string> {
    std::string piece(bytes.substr(0, most));
    bytes.remove_prefix(piece.size());
    return piece;
  };
}

} // namespace perch
