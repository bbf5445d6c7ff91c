#include "cache/miss.h"

#include "cache/key_fields.h"
#include "cache/schema.h"
#include "cache/tunings.h"
#include "support/toolchain.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace perch {
namespace {

/// An entry without recorded fields has them worked out from its source, which means reading all of that.
constexpr int most_sources_read = 256;

std::vector<Difference> changed_tools(const Provenance& tools) {
  std::vector<Difference> changed;
  const auto compare = [&](const char* name, const std::string& stamp, const std::string& found) {
    if (stamp == unwanted_tool)
      return;
    const std::string now = stamp_of(stamp == missing_tool ? found : stamp.substr(0, stamp.rfind(" size=")));
    if (now != stamp)
      changed.push_back({name, stamp, now});
  };
  compare("worker", tools.worker, "");
  compare("libdevice", tools.libdevice, find_libdevice());
  compare("ptxas", tools.ptxas, find_ptxas());
  compare("linker", tools.linker, find_linker());
  return changed;
}

/// Empty if the entry has no source that decodes.
std::vector<KeyField> fields_from_source(sql::Database& database, const Key& key) {
  sql::Statement row = database.query("SELECT request FROM sources WHERE key = ?", key);
  const Result<CompileRequest> request = row.step() ? decode_request(row.bytes(0)) : failure("");
  if (!request)
    return {};
  std::vector<KeyField> fields = key_fields(request->module, request->options);
  if (compute_key(request->module, request->options) != key)
    std::ranges::find(fields, version_field, &KeyField::name)->value = "(another)";
  return fields;
}

std::vector<Difference> differences(const std::vector<KeyField>& cached,
                                    const std::vector<KeyField>& requested) {
  std::vector<Difference> found;
  for (const auto& [name, value] : requested)
    if (const auto same = std::ranges::find(cached, name, &KeyField::name);
        same != cached.end() && same->value != value)
      found.push_back({name, same->value, value});
  return found;
}

/// Says whether a module names an entry's functions. Bitcode has its symbols as plain text too.
class Kinship {
public:
  explicit Kinship(std::string_view module) : module_(module) {}

  bool names_all(sql::Database& database, const Key& key) {
    bool any = false;
    for (auto row = database.query("SELECT function FROM regions WHERE key = ?", key); row.step();
         any = true) {
      const auto [known, is_new] = named_.try_emplace(row.bytes(0));
      if (is_new)
        known->second = module_.find(known->first) != std::string_view::npos;
      if (!known->second)
        return false;
    }
    return any;
  }

private:
  std::string_view module_;
  std::map<std::string, bool> named_;
};

void find_nearest(sql::Database& database, const CompileRequest& request, Miss& miss) {
  const std::vector<KeyField> requested = key_fields(request.module, request.options);
  const KeyField& module = *std::ranges::find(requested, module_field, &KeyField::name);
  int sources_left = has_table(database, "sources") ? most_sources_read : 0;
  Kinship kinship(request.module);
  std::optional<std::tuple<bool, bool, bool, std::size_t>> best;
  sql::Statement row = database.query(
      has_table(database, "key_fields")
          ? "SELECT key, gpu_arch, cpu_level, fields FROM artifacts LEFT JOIN key_fields USING (key)"
            " ORDER BY last_used DESC"
          : "SELECT key, gpu_arch, cpu_level, NULL FROM artifacts ORDER BY last_used DESC");
  while (row.step()) {
    const Key key = row.bytes(0);
    std::vector<KeyField> cached = parse_key_fields(row.bytes(3));
    if (cached.empty() && sources_left-- > 0)
      cached = fields_from_source(database, key);
    if (cached.empty())
      cached = {{"GPU target", row.bytes(1)}, {"CPU level", row.bytes(2)}};
    std::vector<Difference> found = differences(cached, requested);
    const bool other_module = std::ranges::find(cached, module) == cached.end();
    const bool partly_known = cached.size() < requested.size();
    std::tuple distance(other_module, false, partly_known, found.size());
    if (best && distance >= *best) // Spares the search of the module.
      continue;
    std::get<1>(distance) = other_module && !kinship.names_all(database, key);
    if (best && distance >= *best)
      continue;
    best = distance;
    miss.nearest = key;
    miss.differences = std::move(found);
    miss.partly_known = partly_known;
  }
  sql::Statement functions =
      database.query("SELECT group_concat(DISTINCT function) FROM regions WHERE key = ?", miss.nearest);
  miss.functions = functions.step() ? functions.bytes(0) : "";
}

Miss examine(sql::Database& database, const Key& key, const CompileRequest& request) {
  using Kind = Miss::Kind;
  database.keep_statements();
  const std::optional<Row> row = find_row(database, key);
  std::vector<Difference> changed = row ? changed_tools(row->provenance) : std::vector<Difference>();
  if (row && row->intact && changed.empty())
    return {.kind = Kind::hit};
  if (has_table(database, "failures"))
    if (const auto failed = find_failure(database, key); failed && changed_tools(failed->tools).empty())
      return {.kind = Kind::failed, .failure = *failed};
  if (row && !row->intact)
    return {.kind = Kind::corrupt, .problem = "the entry's checksum does not match"};
  if (row)
    return {.kind = Kind::stale, .differences = std::move(changed)};
  Miss miss;
  find_nearest(database, request, miss);
  return miss;
}

} // namespace

Result<Miss> explain_miss(const std::string& cache_directory, const CompileRequest& request) {
  const Key key = compute_key(request.module, request.options);
  bool damaged = false;
  Result<Miss> miss = read_database<Miss>(
      cache_directory, [&](sql::Database& database) { return examine(database, key, request); }, &damaged);
  if (damaged)
    miss = Miss{.kind = Miss::Kind::corrupt, .problem = miss.error()};
  if (miss)
    miss->key = key;
  return miss;
}

} // namespace perch
