#include "cli/format.h"
#include "cli/prefetch/pool.h"
#include "cli/prefetch/prefetch.h"
#include "cli/prefetch/watcher.h"
#include "client/prefetch/sources.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <cstdio>

namespace perch::cli {
namespace {

void complain(const std::string& error) {
  std::fprintf(stderr, "perch: %s\n", one_line(error).c_str());
}

void tell(const Job& job, const Outcome& outcome) {
  using enum Outcome::Kind;
  if (outcome.kind == failed)
    return complain(outcome.error);
  print(one_line(job.path) + (outcome.kind == compiled ? ": compiled\n"
                              : outcome.kind == cached ? ": already cached\n"
                                                       : ": no loops\n"));
  std::fflush(stdout);
}

bool is_header(const std::string& path) {
  constexpr std::array suffixes{".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".def", ".mod"};
  return std::ranges::any_of(suffixes, [&](const char* suffix) { return path.ends_with(suffix); });
}

/// A database does not say who includes a header, so a change to one runs every command.
std::vector<Job> commands_to_run(const std::string& database, const std::vector<std::string>& changed,
                                 bool all) {
  std::set<std::string> real;
  for (const std::string& path : changed)
    real.insert(real_path(path));
  real.erase("");
  std::vector<Job> jobs = jobs_in_database(database);
  if (!all && !real.contains(real_path(database)) && std::ranges::none_of(changed, is_header))
    std::erase_if(jobs, [&](const Job& job) { return !real.contains(real_path(job.path)); });
  return jobs;
}

} // namespace

Result<> watch(const PrefetchOptions& options, const ModuleRequest& request) {
  const Result<Destination> destination = destination_for(request);
  if (!destination)
    return failure(destination.error());
  if (!options.database.empty())
    if (const auto commands = read_compile_commands(options.database); !commands)
      return failure(commands.error());
  Result<Watcher> watcher = Watcher::create(options.paths);
  if (!watcher)
    return failure(watcher.error());
  std::fputs("perch: watching for changes; press Ctrl-C to stop\n", stderr);

  Pool pool(*destination, options.jobs, tell);
  for (bool first = true;; first = false) {
    const Result<Watcher::Changes> changes = first ? watcher->present() : watcher->next();
    if (!changes)
      return failure(changes.error());
    std::ranges::for_each(changes->errors, complain);
    for (const std::string& file : changes->files)
      if (is_module_name(file))
        pool.add({file});
    if (!options.database.empty())
      for (Job& job : commands_to_run(options.database, changes->files, first))
        pool.add(std::move(job));
  }
}

} // namespace perch::cli
