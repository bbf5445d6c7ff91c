#include "cli/prefetch/prefetch.h"

#include "cli/format.h"
#include "cli/prefetch/pool.h"
#include "client/prefetch/sources.h"
#include "proto/frame.h"
#include "support/environment.h"
#include "support/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>

namespace perch::cli {
namespace {

using enum Outcome::Kind;

/// Keeps to the last line of a terminal. A pipe gets nothing.
class ProgressBar {
public:
  void draw(std::size_t done, std::size_t total) const {
    if (!on_terminal_ || total == 0)
      return;
    const std::string numbers = std::to_string(done) + "/" + std::to_string(total);
    winsize size{};
    const int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    // A line that wrapped could not be erased.
    const std::size_t width = std::clamp(columns - static_cast<int>(numbers.size()) - 4, 0, 40);
    std::string bar(width * done / total, '#');
    bar.resize(width, '.');
    std::fprintf(stderr, "\r[%s] %s\033[K", bar.c_str(), numbers.c_str());
  }

  void erase() const {
    if (on_terminal_)
      std::fputs("\r\033[K", stderr);
  }

private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb";
};

std::vector<Job> distinct_jobs(const std::vector<std::string>& paths) {
  std::vector<Job> jobs;
  std::set<std::vector<std::string>> seen;
  for (const std::string& path : paths) {
    std::vector<Job> found = jobs_for(path);
    const std::string database = path + (path.ends_with('/') ? "" : "/") + "compile_commands.json";
    if (found.empty() && is_folder(path) && access(database.c_str(), F_OK) == 0)
      std::fprintf(stderr, "perch: %s holds no .ll or .bc file; to run its compile commands, name %s\n",
                   one_line(path).c_str(), one_line(database).c_str());
    for (Job& job : found)
      if (seen.insert(identity_of(job)).second)
        jobs.push_back(std::move(job));
  }
  return jobs;
}

void perform_all(std::vector<Job> jobs, const Destination& destination, unsigned threads,
                 Pool::Listener listener) {
  Pool pool(destination, threads, std::move(listener));
  for (Job& job : jobs)
    pool.add(std::move(job));
}

void write_reply(const Job& /*job*/, const Outcome& outcome) {
  const CompileStatus status = outcome.kind == failed     ? CompileStatus::rejected
                               : outcome.kind == compiled ? CompileStatus::compiled
                                                          : CompileStatus::cached;
  // Without the text, the first of these would encode to nothing, which means the end.
  if (!write_frame(
          STDOUT_FILENO,
          encode(CompileReply{.status = status, .error = outcome.kind == failed ? outcome.error : "done"})))
    std::_Exit(EXIT_FAILURE); // The host has closed its client.
}

} // namespace

unsigned PrefetchOptions::default_jobs() {
  return std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
}

Result<Destination> destination_for(ModuleRequest request) {
  return check_compile_variables().and_then([&] { return request.choices.apply(request.options); }).map([&] {
    return Destination{daemon_address_from_environment(), request.options};
  });
}

Result<> prefetch(const PrefetchOptions& options, const ModuleRequest& request) {
  const Result<Destination> destination = destination_for(request);
  if (!destination)
    return failure(destination.error());
  const auto start = std::chrono::steady_clock::now();
  std::vector<Job> jobs = distinct_jobs(options.paths);
  if (options.replies) {
    perform_all(std::move(jobs), *destination, options.jobs, write_reply);
    return write_frame(STDOUT_FILENO, "");
  }

  const std::size_t total = jobs.size();
  std::size_t done = 0;
  std::map<Outcome::Kind, std::size_t> counts;
  const ProgressBar bar;
  bar.draw(done, total);
  perform_all(std::move(jobs), *destination, options.jobs, [&](const Job&, const Outcome& outcome) {
    ++counts[outcome.kind];
    if (outcome.kind == failed) {
      bar.erase();
      std::fprintf(stderr, "perch: %s\n", one_line(outcome.error).c_str());
    }
    bar.draw(++done, total);
  });
  bar.erase();

  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const auto number = [&](Outcome::Kind kind) { return std::to_string(counts[kind]); };
  print(count_of(total, "file") + " in " + duration_text(time.count()) + ": " + number(compiled) +
        " compiled, " + number(cached) + " already cached, " +
        (counts[no_loops] > 0 ? number(no_loops) + " without loops, " : "") + number(failed) + " failed\n");
  if (counts[failed] > 0)
    return failure(count_of(counts[failed], "file") + " could not be prefetched");
  return {};
}

} // namespace perch::cli
