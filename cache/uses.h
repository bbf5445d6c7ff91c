// What has been used, and when. A hit writes nothing: perchd's wait in memory, and clients' in the hit log,
// until they are written in bulk. A function that is given a connection throws sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/hit_log.h"

#include <mutex>

namespace perch {

/// Unix seconds. The fraction orders the uses of one second, and readers that want a whole number drop it.
double time_of_use();

void count(sql::Database& database, std::string_view counter, std::int64_t amount = 1);

struct Use {
  bool is_part = false;
  std::int64_t hits = 0;
  double time = 0;
};

using Uses = std::map<Key, Use>;
using Counts = std::map<std::string_view, std::int64_t>;

/// Any thread may call any method, and none waits for more than a few instructions.
class UseLedger {
public:
  /// Past this many keys, uses are counted but not told apart, until the ledger is emptied.
  static constexpr std::size_t most_keys = 32768;

  void note_hit(const Key& key, std::int64_t compile_microseconds);
  void note_part(const Key& key);

  /// `counter` must be a literal.
  void note(std::string_view counter);

  bool has_counts();
  std::size_t keys();
  Counts take_counts();
  Uses take_uses();

private:
  void note_use(const Key& key, bool is_part);

  std::mutex mutex_;
  Uses uses_;
  Counts counts_;
};

/// Writes the first `most` of them, and removes those.
void write_uses(sql::Database& database, Uses& uses, std::size_t most);

Uses uses_in(const std::map<Key, Hits>& log);

/// What compiling took, summed over the hits.
std::int64_t microseconds_saved(sql::Database& database, const std::map<Key, Hits>& log);

} // namespace perch
