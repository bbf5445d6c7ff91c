#include "cli/tune/tune.h"

#include "cli/finding.h"
#include "cli/format.h"
#include "support/cache_directory.h"
#include "support/environment.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

namespace perch::cli {
namespace {

constexpr double least_share = 0.02; // Of the time in nests. No gain in less would be felt.

/// Empty if there is a GPU to use.
std::string why_no_gpu(const GpuChoice& choice) {
  if (choice.api == gpu::Api::opencl) {
    const Finding last = check_opencl(choice).back();
    return last.health == Health::ok ? "" : last.detail;
  }
  for (const Finding& finding : check_cuda(choice))
    if (finding.health != Health::ok && (finding.subject == "driver" || finding.subject == "device 0"))
      return finding.detail;
  return {};
}

Result<std::vector<TunedRoute>> choose_routes(std::string device, const GpuChoice& choice,
                                              std::vector<std::string>& notes) {
  if (device.empty())
    device = variable("PERCH_DEVICE", "auto");
  std::ranges::transform(device, device.begin(), [](unsigned char c) { return std::tolower(c); });
  if (device == "cpu")
    return std::vector{TunedRoute::cpu};
  if (device != "cuda" && device != "opencl" && device != "auto")
    return failure("cannot tune for the device '" + device + "'; choose auto, cuda, opencl or cpu");
  const std::string why = why_no_gpu(choice);
  if (why.empty())
    return device != "auto" ? std::vector{TunedRoute::gpu} : std::vector{TunedRoute::gpu, TunedRoute::cpu};
  if (device != "auto")
    return failure("there is no GPU to tune for: " + why + "; --device cpu tunes the CPU route");
  notes.push_back("there is no GPU, so only the CPU route is tuned: " + why);
  return std::vector{TunedRoute::cpu};
}

/// The program runs many times, but a pipe can be read only once.
Result<std::string> lasting_module(const std::string& path, const TemporaryFolder& folder) {
  if (struct stat file{}; path != "-" && stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode))
    return path;
  std::string copy = folder.path() + "/module";
  return (path == "-" ? read_standard_input() : read_file(path))
      .and_then([&](const std::string& bytes) { return write_file(copy, bytes); })
      .map([&] { return copy; });
}

/// One for each nest and size class, slowest first. A nest may stand in several places.
std::vector<Timing> gather_targets(const std::vector<Timing>& timings) {
  std::vector<Timing> targets;
  for (const Timing& timing : timings) {
    const auto known = std::ranges::find_if(targets, [&](const Timing& target) {
      return target.subject.nest == timing.subject.nest &&
             target.subject.size_class == timing.subject.size_class;
    });
    if (known == targets.end()) {
      targets.push_back(timing);
    } else {
      known->calls += timing.calls;
      known->seconds += timing.seconds;
    }
  }
  std::ranges::sort(targets, std::greater(), &Timing::seconds);
  return targets;
}

double total_seconds(std::span<const Timing> targets) {
  double total = 0;
  for (const Timing& target : targets)
    total += target.seconds;
  return total;
}

std::string why_nothing_ran(const ProgramRun& run, const char* route) {
  if (run.regions == 0)
    return "the module has no nest that Perch can compile; see perch explain";
  if (run.obstacles.empty())
    return "the program reached no nest";
  return std::string("no nest ran on the ") + route + " route: " + run.obstacles;
}

/// A part of the time from now to `end`.
Time part_until(Time end, double part) {
  const Time now = Time::clock::now();
  return now + std::chrono::duration_cast<Time::duration>((end - now) * part);
}

/// The first run compiles the module, so only a second shows how long a run takes.
Result<ProgramRun> survey(const Session& session, TunedRoute route) {
  session.progress.say(std::string("running the program on the ") + session.workshop.device_for(route) +
                       " route");
  Result<ProgramRun> run = session.workshop.run({route}, session.progress.deadline());
  if (run && run->fault.empty() && !run->timings.empty())
    run = session.workshop.run({route}, session.progress.deadline());
  return run;
}

Result<> tune_route(const Session& session, TunedRoute route, Time end, Summary& summary) {
  const Result<ProgramRun> run = survey(session, route);
  if (interruption())
    return {};
  if (!run)
    return failure(run.error());
  if (!run->fault.empty() && Time::clock::now() >= session.progress.deadline())
    return failure("the budget ran out before the program ended; raise --budget, or give it less to do");
  if (!run->fault.empty())
    return failure("the program " + run->fault);
  std::vector<Timing> targets = gather_targets(run->timings);
  if (const std::string why = why_nothing_ran(*run, session.workshop.device_for(route));
      targets.empty() && std::ranges::count(summary.notes, why) == 0)
    summary.notes.push_back(why);
  const double least =
      targets.empty() ? 0 : std::min(least_share * total_seconds(targets), targets[0].seconds);
  if (const auto minor = std::erase_if(targets, [&](const Timing& t) { return t.seconds < least; }))
    summary.notes.push_back("left out " + count_of(minor, "minor nest") + " or size on the " +
                            session.workshop.device_for(route) + " route: each took under 2% of the time");

  for (std::span rest = targets; !rest.empty() && !interruption(); rest = rest.subspan(1)) {
    const Timing& target = rest.front();
    if (Time::clock::now() >= session.progress.deadline()) {
      summary.nests.push_back({target.subject, target.location});
      continue;
    }
    session.progress.say(title_of(target.subject, target.location) + ", " + count_of(target.calls, "call") +
                         " near " + target.subject.size_class + ", on " + target.subject.device);
    const double part = target.seconds > 0 ? target.seconds / total_seconds(rest) : 1;
    summary.nests.push_back(tune_nest(session, target, run->elapsed, part_until(end, part)));
  }
  return {};
}

Result<> tune_routes(TuneRequest& request, Summary& summary) {
  Result<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder)
    return failure(folder.error());
  const Result<std::string> module = lasting_module(request.program.front(), *folder);
  if (!module)
    return failure(module.error());
  request.program.front() = *module;
  const DaemonAddress daemon = daemon_address_from_environment();
  if (const Result<bool> usable = check_cache_directory(daemon.cache_directory); !usable)
    return failure(usable.error());
  const GpuChoice choice = choose_gpu(request.device, request.gpu_arch);
  if (!request.gpu_arch.empty())
    request.flags.push_back("--gpu-arch=" + request.gpu_arch);
  const Result<std::vector<TunedRoute>> routes = choose_routes(request.device, choice, summary.notes);
  if (!routes)
    return failure(routes.error());

  catch_interruptions();
  Progress progress{Seconds(request.budget)};
  for (const std::string& note : summary.notes)
    progress.say(note);
  Workshop workshop(std::move(*folder), choice.api, request.flags, request.program);
  for (std::size_t i = 0; i < routes->size() && !interruption(); ++i) {
    const Time end = part_until(progress.deadline(), 1.0 / static_cast<double>(routes->size() - i));
    if (Result<> done = tune_route({request, workshop, progress, daemon}, (*routes)[i], end, summary); !done)
      return done;
  }
  return {};
}

} // namespace

Result<> tune(TuneRequest request) {
  Summary summary;
  Result<> done = tune_routes(request, summary);
  if (interruption())
    summary.notes.emplace_back("interrupted; the winners so far are stored");
  else if (summary.nests.empty())
    return done ? failure("nothing to tune: " + summary.notes.back()) : done;
  print_summary(summary, request.as_json);
  if (const int signal = interruption()) {
    // So that a shell's loop stops too.
    std::fflush(stdout);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  const auto failed = std::ranges::find(summary.nests, Tuned::Outcome::failed, &Tuned::outcome);
  if (done && failed != summary.nests.end())
    return failure("cannot tune " + title_of(failed->tuning, failed->location) + ": " + failed->detail);
  return done;
}

} // namespace perch::cli
