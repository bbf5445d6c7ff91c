#include "cache/uses.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace perch {

double time_of_use() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void count(sql::Database& database, std::string_view counter, std::int64_t amount) {
  database.run("INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2",
               counter, amount);
}

void UseLedger::note_use(const Key& key, bool is_part) {
  if (uses_.size() >= most_keys && !uses_.contains(key))
    return;
  Use& use = uses_[key];
  use = {is_part, use.hits + 1, time_of_use()};
}

void UseLedger::note_hit(const Key& key, std::int64_t compile_microseconds) {
  const std::lock_guard lock(mutex_);
  note_use(key, false);
  ++counts_["daemon_hits"];
  counts_["microseconds_saved"] += compile_microseconds;
}

void UseLedger::note_part(const Key& key) {
  const std::lock_guard lock(mutex_);
  note_use(key, true);
  ++counts_["parts_reused"];
}

void UseLedger::note(std::string_view counter) {
  const std::lock_guard lock(mutex_);
  ++counts_[counter];
}

bool UseLedger::has_counts() {
  const std::lock_guard lock(mutex_);
  return !counts_.empty();
}

std::size_t UseLedger::keys() {
  const std::lock_guard lock(mutex_);
  return uses_.size();
}

Counts UseLedger::take_counts() {
  const std::lock_guard lock(mutex_);
  return std::exchange(counts_, {});
}

Uses UseLedger::take_uses() {
  const std::lock_guard lock(mutex_);
  return std::exchange(uses_, {});
}

void write_uses(sql::Database& database, Uses& uses, std::size_t most) {
  for (; most > 0 && !uses.empty(); --most, uses.erase(uses.begin())) {
    const auto& [key, use] = *uses.begin();
    if (use.is_part)
      database.run("UPDATE parts SET last_used = max(last_used, ?) WHERE key = ?", sql::Real{use.time}, key);
    else
      database.run("UPDATE artifacts SET hits = hits + ?, last_used = max(last_used, ?) WHERE key = ?",
                   use.hits, sql::Real{use.time}, key);
  }
}

// The log has whole seconds, so each hit is put as late as it can have been, in the order of the lines. It
// is folded before every store, which keeps hits and stores in their true order.
Uses uses_in(const std::map<Key, Hits>& log) {
  constexpr double microsecond = 1e-6;
  std::int64_t lines = 0;
  for (const auto& [key, hits] : log)
    lines = std::max(lines, hits.line);
  const double now = time_of_use();
  Uses uses;
  for (const auto& [key, hits] : log)
    uses[key] = {.hits = hits.count,
                 .time = std::min(now, static_cast<double>(hits.latest) + 1) -
                         static_cast<double>(lines + 1 - hits.line) * microsecond};
  return uses;
}

std::int64_t microseconds_saved(sql::Database& database, const std::map<Key, Hits>& log) {
  std::int64_t saved = 0;
  for (const auto& [key, hits] : log)
    saved += hits.count * database.number("SELECT compile_microseconds FROM artifacts WHERE key = ?", key);
  return saved;
}

} // namespace perch
