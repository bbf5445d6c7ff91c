#include "cli/prefetch/job.h"

#include "cache/store.h"
#include "client/prefetch/sources.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/idle.h"
#include "support/process.h"
#include "support/text.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <mutex>

namespace perch::cli {
namespace {

using enum Outcome::Kind;

Outcome prefetch_module(const std::string& path, const Destination& destination) {
  Result<std::string> module = read_module_file(path);
  if (!module)
    return {failed, module.error()};
  const Key key = compute_key(*module, destination.options);
  if (read_cached_artifact(destination.daemon.cache_directory, key).value_or(std::nullopt))
    return {cached};
  const CompileReply reply = compile_through_courier(
      destination.daemon, {.module = std::move(*module), .options = destination.options, .prefetch = true});
  if (reply.status == CompileStatus::compiled || reply.status == CompileStatus::cached)
    return {reply.status == CompileStatus::cached ? cached : compiled};
  return {failed, path + ": " + reply.error};
}

/// The wrapper itself makes the request, so the key is the one that the build will ask for.
Command wrapped(const CompileCommand& compile) {
  std::vector<std::string> words = compile.words;
  std::string verb = "cc";
  if (words.size() > 1 && words[0].substr(words[0].rfind('/') + 1) == "perch") {
    verb = words[1];
    words.erase(words.begin(), words.begin() + 2);
  }
  if (verb != "c++" && verb != "fc")
    verb = "cc";
  words.insert(words.begin(), {program_folder() + "/perch", verb, "--perch-prefetch"});
  return {std::move(words), copy_environment(), compile.directory};
}

/// The compiler's first error, which warnings and "In file included from" may precede.
std::string cause_of(const Finished& finished) {
  const std::vector<std::string_view> lines = split_lines(finished.errors);
  const auto error = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error") != std::string_view::npos; });
  std::string_view cause = error != lines.end() ? *error : lines.empty() ? "" : lines.back();
  if (cause.starts_with("perch: "))
    cause.remove_prefix(7);
  return cause.empty() ? "the compiler " + describe_ending(finished) : std::string(cause);
}

/// The program inherits the class from a thread of its own. Made idle later, it could have started the
/// compiler by then.
Result<Finished> run_idle(const Command& command) {
  const auto run = [&] {
    make_idle(gettid());
    return run_program(command);
  };
  return std::async(std::launch::async, run).get();
}

/// A daemon that an idle compiler had started would be idle for good, with all its workers. An empty change
/// of tunings starts it from here, or else puts off its exit.
Result<> keep_daemon_up(const DaemonAddress& daemon) {
  using Clock = std::chrono::steady_clock;
  static std::mutex mutex;
  static Clock::time_point due;
  const std::lock_guard lock(mutex);
  if (Clock::now() < due)
    return {};
  return send_tuning_change(daemon, {}).and_then(receive_tuning_reply).map([](const TuningReply&) {
    due = Clock::now() + std::chrono::seconds(1);
  });
}

Outcome prefetch_command(const CompileCommand& compile, const DaemonAddress& daemon) {
  if (!is_folder(compile.directory))
    return {failed, compile.file + ": its directory " + compile.directory + " does not exist"};
  if (const Result<> up = keep_daemon_up(daemon); !up)
    return {failed, compile.file + ": " + up.error()};
  Command command = wrapped(compile);
  // Debug information takes its directory from PWD, and the cache may have been named by a relative path.
  set_variable(*command.environment, "PWD", compile.directory);
  set_variable(*command.environment, "PERCH_CACHE_DIR", absolute_path(daemon.cache_directory));
  const Result<Finished> finished = run_idle(command);
  if (!finished || !finished->succeeded())
    return {failed, compile.file + ": " + (finished ? cause_of(*finished) : finished.error())};
  const std::vector<std::string_view> words = split_lines(finished->output);
  const auto said = [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
  return {said("compiled") ? compiled : said("cached") ? cached : no_loops};
}

} // namespace

std::vector<Job> jobs_in_database(const std::string& path) {
  auto commands = read_compile_commands(path);
  if (!commands)
    return {{.error = commands.error()}};
  std::vector<Job> jobs;
  for (Result<CompileCommand>& command : *commands)
    jobs.push_back(command ? Job{command->file, *command} : Job{.error = command.error()});
  return jobs;
}

std::vector<Job> jobs_for(const std::string& path) {
  if (is_database(path))
    return jobs_in_database(path);
  if (!is_folder(path))
    return {{path}};
  const Listing listing = list_modules(path);
  std::vector<Job> jobs;
  jobs.reserve(listing.errors.size() + listing.files.size());
  for (const std::string& error : listing.errors)
    jobs.push_back({.error = error});
  for (const std::string& file : listing.files)
    jobs.push_back({file});
  return jobs;
}

Outcome perform(const Job& job, const Destination& destination) {
  if (!job.error.empty())
    return {failed, job.error};
  return job.command ? prefetch_command(*job.command, destination.daemon)
                     : prefetch_module(job.path, destination);
}

} // namespace perch::cli
