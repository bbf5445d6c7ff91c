#include "cache/connections.h"

#include "cache/migrations.h"
#include "cache/schema.h"
#include "cache/tunings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <utility>

namespace perch {
namespace {

constexpr std::size_t most_idle_readers = 16;

/// Zeros if there is no such file.
struct stat status_of(const std::string& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return file;
}

/// Reads from both ends, since damage stops a scan where it lies.
std::vector<Tuning> salvage_tunings(const std::string& path) {
  std::map<std::int64_t, Tuning> rows;
  for (const char* query :
       {"SELECT *, rowid FROM tunings ORDER BY rowid", "SELECT *, rowid FROM tunings ORDER BY rowid DESC"})
    try {
      sql::Database database(path, sql::Access::read);
      database.execute("PRAGMA writable_schema = ON"); // Overlooks a short file, and other tables' schemas.
      for (sql::Statement row = database.query(query); row.step();)
        rows[row.number(11)] = tuning_in(row);
      break;
    } catch (const sql::Error&) {
      continue;
    }
  std::vector<Tuning> tunings;
  tunings.reserve(rows.size());
  for (auto& [row, tuning] : rows)
    tunings.push_back(std::move(tuning));
  return tunings;
}

} // namespace

std::string set_aside_path(const std::string& cache_directory) {
  return database_path(cache_directory) + ".corrupt";
}

bool Connections::exists() const {
  return status_of(database_path(directory_)).st_ino != 0;
}

Connections::State Connections::state() const {
  const auto writes = static_cast<std::int64_t>(writes_);
  const struct stat file = status_of(database_path(directory_));
  const struct stat log = status_of(database_path(directory_) + "-wal");
  return {writes,       file.st_ctim.tv_sec, file.st_ctim.tv_nsec,
          file.st_size, log.st_ctim.tv_sec,  log.st_ctim.tv_nsec,
          log.st_size};
}

tl::unexpected<std::string> Connections::failure_of(const sql::Error& error) const {
  return failure("cannot use " + database_path(directory_) + ": " + error.what());
}

Connections::Identity Connections::identity() const {
  const struct stat file = status_of(database_path(directory_));
  return {file.st_ino, file.st_mode, file.st_uid, file.st_gid};
}

void Connections::close_all() {
  {
    const std::lock_guard lock(pooling_);
    idle_readers_.clear();
  }
  writer_.reset(); // The last to close empties the log, and only a writer can.
}

void Connections::open_writer() {
  const std::string path = database_path(directory_);
  if (writer_ && identity() == writer_->identity && has_schema(writer_->database))
    return;
  if (writer_)
    close_all();
  const Result<bool> exists = check_database(directory_);
  if (!exists)
    throw sql::Error(exists.error());
  if (!*exists)
    for (const char* suffix : {"-wal", "-shm"}) // They describe a file that is gone.
      unlink((path + suffix).c_str());

  sql::Database database(path, sql::Access::write);
  database.set_checkpoint_on_close(false);
  // With NORMAL, a commit survives the death of the process without waiting for the disk. Some builds of
  // SQLite overwrite what is deleted, which would put every evicted byte through the log.
  database.execute("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                   "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304");
  migrate(database);
  database.set_checkpoint_on_close(true);
  database.keep_statements();
  writer_ = std::make_unique<Open>(Open{std::move(database), identity()});
}

std::uint64_t Connections::replace(Old old) {
  close_all();
  const std::string path = database_path(directory_);
  const std::vector<Tuning> tunings = salvage_tunings(path);
  if (old == Old::set_aside)
    std::rename(path.c_str(), set_aside_path(directory_).c_str());
  else
    unlink(path.c_str());
  open_writer();
  sql::Transaction transaction(writer_->database);
  const std::uint64_t salvaged = add_tunings(writer_->database, tunings).changed;
  transaction.commit();
  ++writes_;
  if (old == Old::set_aside)
    news_ = "the database was corrupt, and is now " + set_aside_path(directory_) +
            "; tunings salvaged: " + std::to_string(salvaged);
  return salvaged;
}

// SQLite's own checkpoints wait for nobody, so under constant readers they never get to restart the log. This
// one waits for the readers that are under way, and holds up no new ones. It waits in short spells, because
// each looks afresh at which readers are behind. One that stays behind is not waited for again for a while.
bool Connections::empty_log() {
  using namespace std::chrono_literals;
  sql::Database& database = writer_->database;
  const bool patient = std::chrono::steady_clock::now() >= impatient_until_;
  database.set_patience(patient ? 20 : 0);
  bool emptied = false;
  for (int spells = patient ? 50 : 1; spells > 0 && !emptied; --spells)
    emptied = database.number("PRAGMA wal_checkpoint(TRUNCATE)") == 0;
  database.set_patience(sql::writer_patience_ms);
  if (emptied || patient)
    impatient_until_ = std::chrono::steady_clock::now() + (emptied ? 0s : 10s);
  return emptied;
}

Result<> Connections::write(const Work& work) {
  const std::lock_guard lock(writing_);
  const auto log_size = [&] { return status_of(database_path(directory_) + "-wal").st_size; };
  for (bool damaged = false;; damaged = true) {
    try {
      if (damaged)
        replace(Old::set_aside);
      open_writer();
      if (log_size() > longest_log && !empty_log())
        return failure_of(sql::Error("a reader has kept it open for so long that its log is full"));
      work(writer_->database);
      ++writes_;
      if (log_size() > log_size_)
        empty_log();
      return {};
    } catch (const sql::Error& error) {
      // Readers go too: they share the writer's side files, and may have opened them read-only.
      close_all();
      if (damaged || error.kind != sql::Error::Kind::damaged)
        return failure_of(error);
    }
  }
}

Result<> Connections::checkpoint() {
  return write([&](sql::Database&) { empty_log(); });
}

Result<std::uint64_t> Connections::start_again(Old old) {
  const std::lock_guard lock(writing_);
  try {
    return replace(old);
  } catch (const sql::Error& error) {
    close_all();
    return failure_of(error);
  }
}

std::string Connections::take_news() {
  const std::lock_guard lock(writing_);
  return std::exchange(news_, {});
}

std::unique_ptr<Connections::Open> Connections::borrow_reader() {
  const std::string path = database_path(directory_);
  const Identity current = identity();
  {
    const std::lock_guard lock(pooling_);
    std::erase_if(idle_readers_, [&](const auto& reader) { return reader->identity != current; });
    if (!idle_readers_.empty()) {
      std::unique_ptr<Open> reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return reader;
    }
  }
  if (!check_database(directory_).value_or(false))
    return nullptr;
  // Never a glance: it would leave the side files read-only for the writer too.
  const bool frozen = access_for_reading(directory_) == sql::Access::frozen;
  sql::Database database(path, frozen ? sql::Access::frozen : sql::Access::read);
  if (!has_schema(database))
    return nullptr;
  database.execute("PRAGMA cache_size = -512"); // KiB: the inner pages of the indexes.
  database.keep_statements();
  // A frozen connection would never see a change.
  return std::make_unique<Open>(Open{std::move(database), frozen ? std::nullopt : std::optional(current)});
}

bool Connections::try_read(const Work& work) {
  try {
    std::unique_ptr<Open> reader = borrow_reader();
    if (!reader)
      return false;
    work(reader->database);
    const std::lock_guard lock(pooling_);
    if (idle_readers_.size() < most_idle_readers)
      idle_readers_.push_back(std::move(reader));
    return true;
  } catch (const sql::Error&) {
    return false;
  }
}

} // namespace perch
