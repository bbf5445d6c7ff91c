#include "cache/entries.h"

#include "cache/key_fields.h"
#include "cache/schema.h"
#include "cache/tunings.h"
#include "cache/uses.h"
#include "proto/device_module.h"

#include <ctime>

namespace perch {
namespace {

/// The options that have no column of their own, for people.
std::string describe(const CompileOptions& options) {
  std::string text;
  const auto add = [&](bool present, const std::string& word) {
    if (present)
      text += (text.empty() ? "" : " ") + word;
  };
  add(!options.cache_class.empty(), options.cache_class);
  add(options.force, "force");
  add(options.exact_math, "exact-math");
  add(options.reassociate, "reassociate");
  add(options.keep_host_ir, "host-ir");
  add(options.keep_jscop, "jscop");
  add(!options.schedules.empty(), "own-schedule");
  add(!options.choices.empty(), options.choices);
  add(!options.libdevice.empty(), "libdevice=" + options.libdevice);
  for (const std::string& name : options.entry_points)
    add(true, "function=" + name);
  return text;
}

/// Hand-written kernels have one PTX, and so the row of one region. Each one's block is the largest.
void insert_hand_written(sql::Database& database, const Key& key, const DeviceModule& module) {
  const DeviceKernel& first = module.kernels.front();
  database.run("INSERT INTO regions VALUES (?, 0, ?, ?, ?, 'hand-written', ?)", key, first.name.symbol,
               first.location.file, first.location.line, module.ptx);
  for (std::size_t k = 0; k < module.kernels.size(); ++k) {
    const DeviceKernel& kernel = module.kernels[k];
    database.run("INSERT INTO kernels VALUES (?, 0, ?, ?, 3, ?, 1, 1, ?)", key, k, kernel.name.symbol,
                 kernel.launch_bound ? kernel.launch_bound : most_block_threads, kernel.parameters.size());
  }
}

void insert_regions(sql::Database& database, const Key& key, const Artifact& artifact) {
  if (const auto module = decode_device_module(artifact.device_module); module && !module->kernels.empty())
    return insert_hand_written(database, key, *module);
  for (std::size_t r = 0; r < artifact.regions.size(); ++r) {
    const RegionInfo& region = artifact.regions[r];
    database.run("INSERT INTO regions VALUES (?, ?, ?, ?, ?, ?, ?)", key, r, region.function,
                 region.location.file, region.location.line, region.plan, region.ptx);
    if (!region.opencl.source.empty())
      database.run("INSERT INTO opencl VALUES (?, ?, ?)", key, r, region.opencl.source);
    database.run("INSERT INTO nests VALUES (?, ?, ?)", key, r, region.nest);
    for (std::size_t k = 0; k < region.kernels.size(); ++k) {
      const KernelInfo& kernel = region.kernels[k];
      database.run("INSERT INTO kernels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", key, r, k, kernel.name,
                   kernel.dimensions, kernel.block[0], kernel.block[1], kernel.block[2], kernel.parameters);
    }
  }
}

} // namespace

Entry entry_of(const NewEntry& made, const Artifact& artifact) {
  Entry entry{.key = made.key,
              .artifact = std::string(made.artifact),
              .compile_microseconds = made.compile_microseconds,
              .gpu_arch = made.options.gpu_arch,
              .cpu_level = made.options.cpu_level,
              .options = describe(made.options)};
  if (!made.source)
    return entry;
  entry.key_fields = text_of(key_fields(made.source->module, made.options));
  if (!artifact.regions.empty() && made.source->module.size() <= largest_source) {
    entry.source = encode(*made.source);
    entry.tunings = tunings_digest(artifact, made.tunings);
  }
  return entry;
}

std::uint64_t footprint(const Entry& entry, const Artifact& artifact) {
  std::uint64_t bytes = entry.artifact.size() + entry.source.size() + entry.key_fields.size() +
                        entry.options.size() + entry.gpu_arch.size() + artifact.device_module.size();
  for (const RegionInfo& region : artifact.regions)
    bytes += region.plan.size() + region.ptx.size() + region.opencl.source.size();
  return bytes;
}

std::int64_t toolchain_id(sql::Database& database, const Provenance& tools) {
  const std::int64_t known =
      database.number("SELECT id FROM toolchains WHERE (worker, libdevice, ptxas, linker) = (?, ?, ?, ?)",
                      tools.worker, tools.libdevice, tools.ptxas, tools.linker);
  if (known)
    return known;
  database.run("INSERT INTO toolchains VALUES (NULL, ?, ?, ?, ?)", tools.worker, tools.libdevice, tools.ptxas,
               tools.linker);
  return database.number("SELECT last_insert_rowid()");
}

bool insert_entry(sql::Database& database, const Entry& entry, const Artifact& artifact,
                  const Provenance& tools) {
  const Key& key = entry.key;
  const std::int64_t generation = database.number("SELECT generation FROM artifacts WHERE key = ?", key) + 1;
  delete_entry(database, key);
  database.run("INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)", key, generation,
               toolchain_id(database, tools), entry.gpu_arch, entry.cpu_level, entry.options,
               entry.artifact.size(), entry.compile_microseconds, std::time(nullptr),
               sql::Real{time_of_use()});
  database.run("INSERT INTO contents VALUES (?, ?, ?)", key, row_checksum(key, entry.artifact),
               sql::Blob{entry.artifact});
  insert_regions(database, key, artifact);
  if (!entry.key_fields.empty())
    database.run("INSERT INTO key_fields VALUES (?, ?)", key, entry.key_fields);
  if (!entry.source.empty())
    database.run("INSERT INTO sources VALUES (?, ?, ?)", key, entry.tunings, sql::Blob{entry.source});
  return generation == 1;
}

std::int64_t count_entries(sql::Database& database) {
  return database.number("SELECT count(*) FROM artifacts");
}

void delete_entry(sql::Database& database, const Key& key) {
  // Not left to the cascade: a person's sqlite3 deletes from `artifacts` with foreign keys off.
  for (const std::string table : entry_tables)
    database.run(("DELETE FROM " + table + " WHERE key = ?").c_str(), key);
  database.run("DELETE FROM failures WHERE key = ?", key);
}

} // namespace perch
