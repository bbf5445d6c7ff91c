// What CacheWriter does to keep the cache small, counted and sound.
#include "cache/eviction.h"
#include "cache/verify.h"
#include "cache/writer.h"

#include <unistd.h>

namespace perch {
namespace {

constexpr std::chrono::seconds round_interval{30};
constexpr std::size_t uses_in_a_step = 1024;
constexpr std::size_t few_uses = 64;
constexpr std::int64_t long_hit_log = hit_log_limit / 16;

/// Enough for any entry of a usual size. What is left after lowering the limit is maintain's to do.
constexpr int eviction_steps_for_a_store = 16;

} // namespace

// The uses of many keys are left to write_all_uses: they are scattered over the whole table, so the longer
// they wait, the more of them share a page.
void CacheWriter::write_recent_uses(sql::Database& database, bool with_hit_log) {
  for (const auto& [counter, amount] : ledger_.take_counts())
    count(database, counter, amount);
  if (ledger_.keys() <= few_uses) {
    Uses uses = ledger_.take_uses();
    write_uses(database, uses, uses.size());
  }
  if (!with_hit_log || hit_log_size(directory_) == 0)
    return;
  const std::map<Key, Hits> log = take_hits(directory_);
  std::int64_t hits = 0;
  for (const auto& [key, logged] : log)
    hits += logged.count;
  const std::int64_t saved = microseconds_saved(database, log);
  Uses uses = uses_in(log);
  write_uses(database, uses, uses.size());
  count(database, "direct_hits", hits);
  count(database, "microseconds_saved", saved);
  direct_hits_ += hits;
  direct_microseconds_saved_ += saved;
}

Result<> CacheWriter::write_all_uses() {
  Result<> written;
  for (Uses uses = ledger_.take_uses(); written && !uses.empty();)
    written = connections_.write([&](sql::Database& database) {
      sql::Transaction transaction(database);
      write_uses(database, uses, uses_in_a_step);
      transaction.commit();
    });
  return written;
}

Result<> CacheWriter::fold_hits() {
  return add([](sql::Database&) {}).and_then([&] { return write_all_uses(); });
}

Result<> CacheWriter::add(const Connections::Work& insert) {
  Result<> added = connections_.write([&](sql::Database& database) {
    sql::Transaction transaction(database);
    write_recent_uses(database, /*with_hit_log=*/true);
    insert(database);
    transaction.commit();
    if (settings_.size_limit && static_cast<std::uint64_t>(database_bytes(database)) > settings_.size_limit)
      oversized_ = true;
  });
  for (int step = 0; added && oversized_ && step < eviction_steps_for_a_store; ++step)
    if (!evict_step())
      break;
  return added;
}

Result<> CacheWriter::evict_step() {
  oversized_ = false; // If this fails, the next store tries again.
  return write_all_uses().and_then([&] {
    return connections_.write([&](sql::Database& database) {
      const Step step = evict_some(database, static_cast<std::int64_t>(settings_.size_limit));
      evictions_ += step.entries;
      entries_ -= step.entries;
      oversized_ = step.unfinished;
      shrunk_ = true;
    });
  });
}

Result<> CacheWriter::start_round() {
  next_round_ = std::chrono::steady_clock::now() + round_interval;
  Result<> started = fold_hits().and_then([&] {
    return connections_.write([&](sql::Database& database) {
      entries_ = count_entries(database);
      // After the clock is set back, what was used "later" would outlast everything new.
      for (const char* statement : {"UPDATE artifacts SET last_used = ?1 WHERE last_used > ?1 + 60",
                                    "UPDATE parts SET last_used = ?1 WHERE last_used > ?1 + 60"})
        database.run(statement, sql::Real{time_of_use()});
    });
  });
  if (started)
    retired_ = 0;
  else // It may be read-only.
    connections_.try_read([&](sql::Database& database) { entries_ = count_entries(database); });
  return started;
}

Result<> CacheWriter::retire_step(std::vector<std::string>& events) {
  Step step;
  Result<> done = connections_.write([&](sql::Database& database) {
    step = retire_some(database);
    entries_ -= step.entries;
  });
  *retired_ += step.entries;
  if (step.unfinished) {
    shrunk_ = true;
    return done;
  }
  if (*retired_)
    events.push_back("retired " + std::to_string(*retired_) + " artifacts whose tools have changed");
  retired_.reset();
  return done;
}

Result<Maintenance> CacheWriter::maintain() {
  Maintenance done;
  if (next_round_ && !connections_.exists()) // Somebody may be in the middle of deleting the directory.
    return done;
  Result<> step;
  if (!next_round_ || (!retired_ && std::chrono::steady_clock::now() >= *next_round_))
    step = start_round();
  else if (retired_)
    step = retire_step(done.events);
  else if (oversized_)
    step = evict_step();
  else if (shrunk_.exchange(false))
    step = connections_.checkpoint();

  const bool long_log = hit_log_size(directory_) > long_hit_log;
  if (step && (long_log || ledger_.has_counts()))
    step = connections_.write([&](sql::Database& database) {
      sql::Transaction transaction(database);
      write_recent_uses(database, long_log);
      transaction.commit();
    });
  if (step && ledger_.keys() > UseLedger::most_keys * 3 / 4)
    step = write_all_uses();
  if (!step)
    return failure(step.error());
  if (std::string replaced = connections_.take_news(); !replaced.empty()) {
    done.events.push_back(std::move(replaced));
    next_round_ = std::chrono::steady_clock::now();
  }
  done.unfinished = retired_ || oversized_ || shrunk_;
  return done;
}

CacheUsage CacheWriter::usage() {
  const std::lock_guard lock(measuring_);
  usage_.size_limit = settings_.size_limit;
  usage_.entries = std::max<std::int64_t>(entries_, 0);
  usage_.evictions = evictions_;
  const std::pair state(connections_.writes(), hit_log_size(directory_));
  const auto measure = [&](sql::Database& database) {
    usage_.bytes = database_bytes(database);
    // Read before the log, so hits that are being folded may be missed for a moment, but never count twice.
    std::uint64_t hits = direct_hits_;
    std::uint64_t saved = direct_microseconds_saved_;
    const std::map<Key, Hits> log = peek_hits(directory_);
    for (const auto& [key, logged] : log)
      hits += logged.count;
    saved += microseconds_saved(database, log);
    usage_.direct_hits = std::max(usage_.direct_hits, hits);
    usage_.direct_microseconds_saved = std::max(usage_.direct_microseconds_saved, saved);
  };
  if (state != measured_at_ && connections_.try_read(measure))
    measured_at_ = state;
  return usage_;
}

Result<Cleared> CacheWriter::clear() {
  Cleared removed;
  bool full = false;
  const Result<> cleared = connections_.write([&](sql::Database& database) {
    take_hits(directory_);
    ledger_.take_counts();
    ledger_.take_uses();
    unlink(set_aside_path(directory_).c_str());
    removed = {count_entries(database), database.number("SELECT count(*) FROM parts")};
    try {
      remove_everything(database);
    } catch (const sql::Error& error) {
      // Deleting the file must free enough for a new one, or the tunings would go with it.
      const std::int64_t tunings = database.number("SELECT count(*) FROM tunings");
      full = error.kind == sql::Error::Kind::full && database_bytes(database) > (512 + tunings) * 1024;
      throw;
    }
  });
  if (cleared || full)
    entries_ = 0;
  if (full) // Even deleting rows takes room in the log. Deleting the file takes none.
    return connections_.start_again(Connections::Old::remove).map([&](std::uint64_t) { return removed; });
  return cleared.and_then([&] { return connections_.checkpoint(); }).map([&] { return removed; });
}

Result<CacheChange> CacheWriter::repair() {
  // Folding comes first because it fails for a later release's database, which is not ours to judge.
  const Result<Verdict> verdict = fold_hits().and_then([&] { return read<Verdict>(verify_database); });
  if (!verdict)
    return failure(verdict.error());
  if (!verdict->database.empty())
    return connections_.start_again(Connections::Old::set_aside).map([&](std::uint64_t salvaged) {
      return CacheChange{.tunings = salvaged, .set_aside = set_aside_path(directory_)};
    });
  const Result<> removed = add([&](sql::Database& database) {
    remove_damage(database, verdict->rows);
    entries_ = count_entries(database);
  });
  return removed.map([&] { return CacheChange{.removed = verdict->rows.size()}; });
}

} // namespace perch
