#include "client/fetch/cache_visit.h"

#include "cache/schema.h"
#include "cache/sharing.h"
#include "client/guest/process.h"

namespace perch {

Result<CacheVisit> visit_cache(const std::string& directory) {
  const auto refuse = [](const std::string& why) {
    return failure("the cache is not read directly, because " + why);
  };
  if (fork_was_untidy())
    return refuse("this process was forked while it was in use");
  // With one visitor at a time, a descriptor of the database can only be the host's.
  static constinit Turnstile visitors(1);
  CacheVisit visit{postpone_fork(), visitors.enter([] {})};
  if (!sql::is_thread_safe())
    return refuse("the host's SQLite is for one thread only");
  if (sql::is_open_in_process(database_path(directory)))
    return refuse("the host has it open");
  return visit;
}

void prepare_cache_visits() {
  static constinit std::atomic<bool> prepared = false;
  if (prepared || fork_was_untidy())
    return;
  const Activity::Ticket ticket = postpone_fork();
  sql::start_library();
  prepared = true;
}

} // namespace perch
