#include "cli/tune/workshop.h"

#include "support/environment.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <set>

namespace perch::cli {
namespace {

using Json = nlohmann::json;

std::string fault_of(const Finished& finished) {
  if (finished.succeeded())
    return {};
  const std::vector<std::string_view> lines = split_lines(finished.errors);
  if (lines.empty() || finished.ending == Ending::out_of_time || finished.ending == Ending::cancelled)
    return describe_ending(finished);
  return describe_ending(finished) + ": " + std::string(lines.back().substr(0, 300));
}

std::string difference_in(const Json& difference) {
  std::string text = difference.at("array");
  for (const Json& subscript : difference.at("subscripts"))
    text += "[" + subscript.dump() + "]";
  return text + " is " + difference.value("device", "") + ", and " + difference.value("original", "") +
         " in the original";
}

void read_timings(const Json& region, TunedRoute route, std::vector<Timing>& timings) {
  for (const Json& size : region.value("size_classes", Json::array())) {
    if ((size.at("route") == "cpu") != (route == TunedRoute::cpu))
      continue;
    Timing timing{.subject = {.nest = region.at("nest"),
                              .route = route,
                              .device = size.at("device"),
                              .size_class = size.at("size_class"),
                              .function = region.at("function")},
                  .location = {region.at("file"), region.at("line")},
                  .by_variant = region.contains("variant"),
                  .calls = size.at("calls"),
                  .seconds = size.at("nanoseconds").get<double>() / 1e9,
                  .threads = size.value("threads", 0U)};
    for (const Json& kernel : region.at("kernels"))
      timing.launches.push_back(kernel.at("launches"));
    timings.push_back(std::move(timing));
  }
}

void read_regions(const Json& regions, TunedRoute route, ProgramRun& run) {
  std::set<std::string> obstacles;
  for (const Json& region : regions) {
    ++run.regions;
    read_timings(region, route, run.timings);
    if (run.difference.empty() && region.contains("first_difference"))
      run.difference = difference_in(region.at("first_difference"));
    for (const auto& [reason, count] : region.at("fallbacks").items())
      obstacles.insert(reason);
    if (region.contains("error"))
      obstacles.insert(region.at("error").get<std::string>());
  }
  for (const std::string& obstacle : obstacles)
    run.obstacles += (run.obstacles.empty() ? "" : ", ") + obstacle;
}

} // namespace

Workshop::Workshop(TemporaryFolder folder, gpu::Api api, std::vector<std::string> flags,
                   std::vector<std::string> program)
    : folder_(std::move(folder)), api_(api),
      daemon_{absolute_path(folder_.path()) + "/cache", "", copy_environment()}, flags_(std::move(flags)),
      program_(std::move(program)) {
  set_variable(daemon_.environment, "PERCH_CACHE_DIR", daemon_.cache_directory);
  set_variable(daemon_.environment, "PERCH_SERVER", "");
  set_variable(daemon_.environment, "PERCH_SPECIALISE", "off");
  set_variable(daemon_.environment, "PERCH_TIME_CALLS", "on");
}

Workshop::~Workshop() {
  // If this fails, the daemon still exits once its directory has gone.
  [[maybe_unused]] const Result<ControlReply> stopped = control_through_courier(daemon_, "stop");
}

Result<ProgramRun> Workshop::run(RunOptions options, Time deadline) {
  const std::string report_file = absolute_path(folder_.path()) + "/report.json";
  remove_tree(report_file);
  Command command{{program_folder() + "/perch-run", "--wait", "--force", "--device",
                   device_for(options.route), "--report", report_file},
                  daemon_.environment};
  command.arguments.insert(command.arguments.end(), flags_.begin(), flags_.end());
  command.arguments.emplace_back("--");
  command.arguments.insert(command.arguments.end(), program_.begin(), program_.end());
  set_variable(*command.environment, "PERCH_TUNING", options.tuned ? "on" : "off");
  set_variable(*command.environment, "PERCH_VERIFY", options.verify ? "on" : "off");

  const Time start = Time::clock::now();
  const Result<Finished> finished = run_with_replay(command, input_, deadline);
  if (!finished)
    return failure(finished.error());
  ProgramRun run{.fault = fault_of(*finished), .elapsed = Time::clock::now() - start};
  try {
    const Json report = Json::parse(read_file(report_file).value_or(""));
    if (report.at("artifact") == "unavailable" && run.fault.empty())
      return failure(program_.front() + ": " + report.value("error", "no artifact"));
    key_ = report.value("key", key_);
    read_regions(report.at("regions"), options.route, run);
  } catch (const Json::exception&) {
    if (run.fault.empty())
      run.fault = "ended without calling exit, and so wrote no report";
  }
  return run;
}

Result<Artifact> Workshop::build(const Tuning& tuning, Time deadline) {
  const Result<Descriptor> courier = send_tuning_change(
      daemon_, {.forget = std::exchange(built_, {tuning}), .store = {tuning}, .key = key_});
  if (!courier)
    return failure(courier.error());
  if (!wait_until_readable(*courier, deadline))
    return failure("the compile was cut short");
  const Result<TuningReply> reply = receive_tuning_reply(*courier);
  if (!reply)
    return failure(reply.error());
  if (reply->artifact.empty())
    return failure("the compile failed, or the module is larger than the 16 MiB that can be tuned");
  return decode_artifact(reply->artifact);
}

} // namespace perch::cli
