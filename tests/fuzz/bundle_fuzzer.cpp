// No mutation gets past a seal, so the input is tried twice: as a bundle from a stranger, and as a record
// that a holder of the key has sealed.
#include "cache/bundle.h"
#include "cache/key_fields.h"
#include "tests/fuzz/fuzz.h"
#include "tests/proto/sample.h"

namespace perch::fuzz {
namespace {

const SealKey key{{1, 2, 3}};

std::string bundle_of(const std::vector<std::string>& records) {
  BundleEncoder encoder(key);
  std::string bytes = encoder.header();
  for (const std::string& sealed : records)
    bytes += encoder.record(sealed);
  return bytes + encoder.end();
}

/// Only the one encoding of its records is accepted.
bool is_bundle(std::string_view bytes) {
  std::vector<std::string> records;
  const Result<> read = read_bundle(key, source_of(bytes), [&](std::string sealed) {
    records.push_back(std::move(sealed));
    return Result<>();
  });
  require(read ? bundle_of(records) == bytes : !read.error().empty());
  return read.has_value();
}

} // namespace

void check(std::string_view input) {
  is_bundle(input);
  const std::string sealed = seal(key, "bundle 1 record", input);
  const Result<BundleRecord> record = open_record(key, sealed);
  require(is_bundle(bundle_of({sealed})) == record.has_value());
  if (!record)
    return;
  require(open_record(key, seal_record(key, *record)) == record);
  parse_key_fields(record->entry.key_fields);
}

std::vector<std::string> seeds() {
  const std::string tunings = seal_record(
      key, {.tunings = {{std::string(64, 'a'), TunedRoute::cpu, "a CPU", "64x64", "", "chunk=4"}}});
  const std::string entry = seal_record(key, {.entry = {.key = std::string(64, 'b'),
                                                        .artifact = encode(test::sample_artifact()),
                                                        .compile_microseconds = 1,
                                                        .gpu_arch = "sm_70",
                                                        .key_fields = text_of(key_fields("module", {})),
                                                        .source = encode(CompileRequest{"module"})}});
  require(open_record(key, seal(key, "bundle 1 record", entry.substr(seal_bytes))).has_value());
  return {bundle_of({}), bundle_of({tunings, entry}), tunings.substr(seal_bytes), entry.substr(seal_bytes)};
}

} // namespace perch::fuzz
