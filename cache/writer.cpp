#include "cache/writer.h"

#include "cache/hit_log.h"
#include "cache/schema.h"
#include "proto/device_module.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

namespace perch {
namespace {

std::uint64_t inode_of(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

void count(sql::Database& database, std::string_view counter, std::int64_t amount = 1) {
  database.run("INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2",
               counter, amount);
}

void count_hits(sql::Database& database, const Key& key, Hits hits, std::string_view counter) {
  database.run("UPDATE artifacts SET hits = hits + ?, last_used = max(last_used, ?) WHERE key = ?",
               hits.count, hits.latest, key);
  count(database, counter, hits.count);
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
    for (std::size_t k = 0; k < region.kernels.size(); ++k) {
      const KernelInfo& kernel = region.kernels[k];
      database.run("INSERT INTO kernels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", key, r, k, kernel.name,
                   kernel.dimensions, kernel.block[0], kernel.block[1], kernel.block[2], kernel.parameters);
    }
  }
}

void delete_entry(sql::Database& database, const Key& key) {
  // Not left to the cascade: a person's sqlite3 deletes from `artifacts` with foreign keys off.
  for (const std::string table :
       {"failures", "sources", "nests", "kernels", "regions", "contents", "artifacts"})
    database.run(("DELETE FROM " + table + " WHERE key = ?").c_str(), key);
}

} // namespace

void CacheWriter::open() {
  const std::string path = database_path(directory_);
  if (database_ && inode_of(path) == inode_)
    return;
  database_.reset();
  const Result<bool> exists = check_database(directory_);
  if (!exists)
    throw sql::Error(exists.error(), false);
  if (!*exists)
    for (const char* suffix : {"-wal", "-shm"}) // They describe a file that is gone.
      unlink((path + suffix).c_str());

  sql::Database database(path, sql::Access::write);
  const bool ready = has_schema(database);
  if (!ready)
    database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  // With NORMAL, a commit survives the death of the process without waiting for the disk.
  database.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                   "PRAGMA journal_size_limit = 4194304");
  if (!ready)
    create_schema(database);
  create_tuning_tables(database);
  create_parts_table(database);
  database.execute(R"(CREATE TABLE IF NOT EXISTS failures (
  key TEXT PRIMARY KEY, toolchain INTEGER NOT NULL REFERENCES toolchains ON DELETE CASCADE,
  limits TEXT NOT NULL, until INTEGER NOT NULL, reason TEXT NOT NULL, error TEXT NOT NULL))");
  inode_ = inode_of(path);
  database_ = std::move(database);
}

void CacheWriter::set_aside() {
  const std::string path = database_path(directory_);
  std::rename(path.c_str(), (path + ".corrupt").c_str());
}

template <typename T>
Result<T> CacheWriter::with_database(const auto& work) {
  const std::lock_guard lock(mutex_);
  for (bool retried = false;; retried = true) {
    try {
      open();
      return work(*database_);
    } catch (const sql::Error& error) {
      database_.reset();
      if (!error.damaged || retried)
        return failure("cannot use " + database_path(directory_) + ": " + error.what());
      set_aside();
    }
  }
}

Result<Lookup> CacheWriter::find(const Key& key, const Provenance& current) {
  return with_database<Lookup>([&](sql::Database& database) {
    std::optional<Row> row = find_row(database, key);
    if (!row)
      return Lookup{};
    if (!row->intact) {
      count(database, "corrupt");
      return Lookup{Lookup::Kind::corrupt};
    }
    if (row->provenance != current && row->provenance != foreign_provenance()) {
      count(database, "retired");
      return Lookup{Lookup::Kind::stale};
    }
    sql::Transaction transaction(database);
    count_hits(database, key, {1, std::time(nullptr)}, "daemon_hits");
    transaction.commit();
    return Lookup{Lookup::Kind::hit, std::move(row->artifact), row->compile_microseconds};
  });
}

Result<> CacheWriter::store(const NewEntry& entry) {
  const Result<Artifact> artifact = decode_artifact(entry.artifact);
  if (!artifact)
    return failure(artifact.error());
  return with_database<void>([&](sql::Database& database) -> Result<> {
    const Key& key = entry.key;
    const std::int64_t now = std::time(nullptr);
    sql::Transaction transaction(database);
    const std::int64_t generation =
        database.number("SELECT generation FROM artifacts WHERE key = ?", key) + 1;
    delete_entry(database, key);
    database.run("INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)", key, generation,
                 toolchain_id(database, entry.provenance), entry.options.gpu_arch, entry.options.cpu_level,
                 describe(entry.options), entry.artifact.size(), entry.compile_microseconds, now, now);
    database.run("INSERT INTO contents VALUES (?, ?, ?)", key, row_checksum(key, entry.artifact),
                 sql::Blob{entry.artifact});
    insert_regions(database, key, *artifact);
    if (entry.source)
      insert_source(database, key, *artifact, *entry.source, entry.tunings);
    count(database, "compiles");
    transaction.commit();
    return {};
  });
}

Result<> CacheWriter::remember_failure(const Key& key, const Provenance& tools, std::string_view reason,
                                       std::string_view error, std::int64_t until, std::string_view limits) {
  return with_database<void>([&](sql::Database& database) -> Result<> {
    sql::Transaction transaction(database);
    insert_failure(database, key, toolchain_id(database, tools),
                   {std::string(reason), std::string(error), until, tools, std::string(limits)});
    transaction.commit();
    return {};
  });
}

Result<std::optional<RememberedFailure>> CacheWriter::find_failure(const Key& key, const Provenance& tools,
                                                                   std::string_view limits) {
  return with_database<std::optional<RememberedFailure>>([&](sql::Database& database) {
    std::optional<RememberedFailure> found = perch::find_failure(database, key);
    if (found && (found->tools != tools || found->limits != limits))
      found.reset();
    return found;
  });
}

Result<Maintenance> CacheWriter::maintain() {
  Maintenance done;
  if (std::time(nullptr) < next_tidy_)
    return done;
  next_tidy_ = std::time(nullptr) + 30;
  const Result<std::int64_t> retired = fold_hits().and_then([&] { return retire_stale(); });
  if (!retired)
    return failure(retired.error());
  if (*retired)
    done.events.push_back("retired " + std::to_string(*retired) + " artifacts whose tools have changed");
  return done;
}

CacheUsage CacheWriter::usage() {
  const auto read = [&](sql::Database& database) {
    CacheUsage usage{.size_limit = settings_.size_limit};
    usage.bytes = database.number("PRAGMA page_count") * database.number("PRAGMA page_size");
    usage.entries = database.number("SELECT count(*) FROM artifacts");
    return usage;
  };
  return with_database<CacheUsage>(read).value_or(CacheUsage());
}

Result<> CacheWriter::remove(const Key& key) {
  return with_database<void>([&](sql::Database& database) -> Result<> {
    sql::Transaction transaction(database);
    delete_entry(database, key);
    transaction.commit();
    return {};
  });
}

Result<FoundPart> CacheWriter::find_part(const PartMessage& question, const Provenance& tools) {
  return with_database<FoundPart>([&](sql::Database& database) {
    sql::Transaction transaction(database);
    FoundPart found = perch::find_part(database, part_key(question, tools));
    if (found.corrupt || !found.bytes.empty())
      count(database, found.corrupt ? "corrupt" : "parts_reused");
    transaction.commit();
    return found;
  });
}

Result<> CacheWriter::store_part(const PartMessage& part, const Provenance& tools) {
  return with_database<void>([&](sql::Database& database) -> Result<> {
    sql::Transaction transaction(database);
    insert_part(database, part_key(part, tools), part, toolchain_id(database, tools));
    count(database, "parts_compiled");
    transaction.commit();
    return {};
  });
}

Result<std::vector<Tuning>> CacheWriter::tunings() {
  return with_database<std::vector<Tuning>>(live_tunings);
}

Result<TuningOutcome> CacheWriter::change_tunings(const TuningChange& change) {
  return with_database<TuningOutcome>(
      [&](sql::Database& database) { return apply_change(database, change); });
}

Result<std::optional<Source>> CacheWriter::source(const Key& key) {
  return with_database<std::optional<Source>>(
      [&](sql::Database& database) { return find_source(database, key); });
}

Result<std::int64_t> CacheWriter::retire_stale() {
  return with_database<std::int64_t>([](sql::Database& database) {
    std::vector<std::int64_t> stale;
    for (auto row = database.query("SELECT id, worker, libdevice, ptxas, linker FROM toolchains");
         row.step();)
      if (!tools_are_unchanged({row.bytes(1), row.bytes(2), row.bytes(3), row.bytes(4)}))
        stale.push_back(row.number(0));
    std::int64_t retired = 0;
    for (const std::int64_t id : stale) {
      sql::Transaction transaction(database);
      database.run("DELETE FROM artifacts WHERE toolchain = ?", id);
      const std::int64_t removed = database.number("SELECT changes()");
      database.run("DELETE FROM toolchains WHERE id = ?", id);
      count(database, "retired", removed);
      transaction.commit();
      retired += removed;
    }
    if (!stale.empty())
      database.execute("PRAGMA incremental_vacuum");
    return retired;
  });
}

Result<> CacheWriter::fold_hits() {
  return with_database<void>([&](sql::Database& database) -> Result<> {
    const std::map<Key, Hits> log = take_hits(directory_);
    if (log.empty())
      return {};
    sql::Transaction transaction(database);
    for (const auto& [key, hits] : log)
      count_hits(database, key, hits, "direct_hits");
    transaction.commit();
    return {};
  });
}

Result<Cleared> CacheWriter::clear() {
  return with_database<Cleared>([&](sql::Database& database) {
    take_hits(directory_);
    unlink((database_path(directory_) + ".corrupt").c_str());
    sql::Transaction transaction(database);
    const Cleared removed{database.number("SELECT count(*) FROM artifacts"),
                          database.number("SELECT count(*) FROM parts")};
    database.execute("DELETE FROM kernels; DELETE FROM regions; DELETE FROM contents; DELETE FROM artifacts;"
                     "DELETE FROM sources; DELETE FROM nests; DELETE FROM parts; DELETE FROM toolchains;"
                     "DELETE FROM counters");
    transaction.commit();
    database.execute("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
    return removed;
  });
}

} // namespace perch
