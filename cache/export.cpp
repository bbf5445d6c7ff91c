#include "cache/export.h"

#include "cache/bundle.h"
#include "cache/inventory.h"
#include "cache/schema.h"
#include "cache/tunings.h"

#include <algorithm>

namespace perch {
namespace {

constexpr std::size_t tunings_in_a_record = 1000;

/// No value if it would not be a hit here.
std::optional<Entry> read_entry(sql::Database& database, const Key& key) {
  // While this statement is open, the others see the same state of the database.
  sql::Statement listed =
      database.query("SELECT gpu_arch, cpu_level, options FROM artifacts WHERE key = ?", key);
  std::optional<Row> row = listed.step() ? find_row(database, key) : std::nullopt;
  if (!row || !row->intact || !tools_are_unchanged(row->provenance) || !decode_artifact(row->artifact))
    return std::nullopt;
  Entry entry{.key = key,
              .artifact = std::move(row->artifact),
              .compile_microseconds = row->compile_microseconds,
              .gpu_arch = listed.bytes(0),
              .cpu_level = listed.bytes(1),
              .options = listed.bytes(2)};
  if (has_table(database, "key_fields"))
    if (auto fields = database.query("SELECT fields FROM key_fields WHERE key = ?", key); fields.step())
      entry.key_fields = fields.bytes(0);
  if (has_table(database, "sources"))
    if (const std::optional<Source> source = find_source(database, key)) {
      entry.source = encode(source->request);
      entry.tunings = source->tunings;
    }
  return entry;
}

} // namespace

Result<Exported> export_cache(const std::string& cache_directory, const SealKey& key,
                              const std::function<Result<>(std::string_view)>& write) {
  Result<std::vector<Tuning>> tunings = list_tunings(cache_directory, "");
  Result<std::vector<EntrySummary>> entries = list_entries(cache_directory, "");
  if (!tunings || !entries)
    return failure(tunings ? entries.error() : tunings.error());
  std::erase_if(*tunings, [](const Tuning& tuning) { return !check_tuning(tuning); });
  std::ranges::reverse(*tunings);
  std::ranges::reverse(*entries);

  Exported exported{.tunings = tunings->size()};
  Result<> written;
  const auto put = [&](const std::string& bytes) {
    exported.bytes += bytes.size();
    if (written)
      written = write(bytes);
  };
  BundleEncoder encoder(key);
  put(encoder.header());
  for (std::span<const Tuning> rest = *tunings; !rest.empty();) {
    const std::span<const Tuning> some = rest.first(std::min(rest.size(), tunings_in_a_record));
    put(encoder.record(seal_record(key, {.tunings = {some.begin(), some.end()}})));
    rest = rest.subspan(some.size());
  }
  const Result<bool> read = read_database<bool>(cache_directory, [&](sql::Database& database) {
    database.keep_statements();
    for (auto listed = entries->begin(); written && listed != entries->end(); ++listed) {
      std::optional<Entry> entry = read_entry(database, listed->key);
      const std::string sealed = entry ? seal_record(key, {.entry = std::move(*entry)}) : "";
      if (sealed.empty() || sealed.size() > largest_record) {
        ++exported.left_out;
        continue;
      }
      put(encoder.record(sealed));
      ++exported.entries;
    }
    return true;
  });
  if (!read)
    return failure(read.error());
  put(encoder.end());
  return written.map([&] { return exported; });
}

} // namespace perch
