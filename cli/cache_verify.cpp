#include "cache/verify.h"
#include "cli/cache.h"
#include "cli/format.h"
#include "support/cache_directory.h"
#include "support/text.h"

namespace perch::cli {
namespace {

std::string subject_of(const Damage& damage) {
  switch (damage.kind) {
  case Damage::Kind::entry:
    return "artifact " + damage.name;
  case Damage::Kind::source:
    return "the module kept for artifact " + damage.name;
  case Damage::Kind::part:
    return "part " + damage.name;
  case Damage::Kind::tuning:
    return "the tuning in row " + damage.name;
  }
  return damage.name;
}

Result<> repair_cache() {
  const Result<CacheChange> change = change_cache("repair");
  if (!change)
    return failure(change.error());
  if (!change->set_aside.empty())
    print("started a new database with " + count_of(change->tunings, "salvaged tuning") +
          "; the old one is " + one_line(change->set_aside) + "\n");
  else if (change->removed)
    print("removed " + count_of(change->removed, "damaged item") + "\n");
  else
    print("perchd has already replaced what was damaged\n");
  return {};
}

} // namespace

Result<> cache_verify(bool repair) {
  const Result<Verdict> verdict = verify_cache(default_cache_directory());
  if (!verdict)
    return failure(verdict.error());
  for (const std::string& problem : verdict->database)
    print("the database is corrupt: " + one_line(problem) + "\n");
  for (const Damage& damage : verdict->rows)
    print(one_line(subject_of(damage) + " is corrupt: " + damage.problem) + "\n");
  const bool sound = verdict->database.empty() && verdict->rows.empty();
  if (verdict->database.empty())
    print("checked " + count_of(verdict->entries, "artifact") + ", " + count_of(verdict->parts, "part") +
          " and " + count_of(verdict->tunings, "tuning") + (sound ? ": ok\n" : "\n"));
  if (sound)
    return {};
  if (repair)
    return repair_cache();
  std::fflush(stdout);
  return failure("the cache is damaged; run perch cache verify --repair");
}

} // namespace perch::cli
