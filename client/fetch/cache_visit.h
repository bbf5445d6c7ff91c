// Reading cache.db inside a host, which may fork at any moment, and may use SQLite itself.
#pragma once

#include "client/guest/sync.h"
#include "support/result.h"

namespace perch {

struct CacheVisit {
  Activity::Ticket unforked; // Spans the turn, so that a child finds nobody in line.
  Turnstile::Turn turn;
};

/// Leave to read the cache, for one thread at a time. A refusal says why the daemon has to be asked instead.
Result<CacheVisit> visit_cache(const std::string& directory);

/// For the host's own thread, before it leaves a visit to one of libperch's: SQLite reads the environment as
/// it starts.
void prepare_cache_visits();

} // namespace perch
