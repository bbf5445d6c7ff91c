#include "cli/bench/lab.h"

#include "cli/tune/waiting.h"
#include "support/environment.h"
#include "support/text.h"

#include <sstream>

namespace perch::cli {
namespace {

bool is_hit(Kind kind, const std::string& artifact, const std::string& source) {
  return artifact == "cached" &&
         source == (kind == Kind::sqlite ? "cache" : kind_names[static_cast<std::size_t>(kind)]);
}

} // namespace

Lab::Lab(TemporaryFolder folder)
    : folder_(std::move(folder)), daemon_{path("cache"), "", copy_environment()} {
  std::erase_if(daemon_.environment, [](const std::string& entry) { return entry.starts_with("CCACHE_"); });
  for (const char* name :
       {"PERCH_SERVER", "PERCH_REPORT", "PERCH_DISABLE", "PERCH_LOG", "PERCH_UPSTREAMS", "PERCH_REDIS"})
    set_variable(daemon_.environment, name, "");
  set_variable(daemon_.environment, "PERCH_CONFIG", "none"); // A cold compile must not come from elsewhere.
  set_variable(daemon_.environment, "PERCH_CACHE_DIR", daemon_.cache_directory);
}

Lab::~Lab() {
  [[maybe_unused]] const Result<ControlReply> stopped = control_through_courier(daemon_, "stop");
}

Result<> Lab::clear() const {
  return control_through_courier(daemon_, "clear").map([](const ControlReply&) {});
}

Result<std::vector<Sample>> Lab::probe(Kind kind, const std::string& module_file, int instances) const {
  Command command{{program_folder() + "/perch-probe", module_file, std::to_string(instances)}, environment()};
  if (kind == Kind::daemon) { // As on a machine whose only cache is a server's.
    set_variable(*command.environment, "PERCH_CACHE_DIR", path("no-cache"));
    set_variable(*command.environment, "PERCH_SERVER", "unix:" + daemon_.cache_directory + "/perchd.sock");
  }
  const Result<std::string> output = output_of(command);
  if (!output)
    return failure(output.error());
  std::istringstream lines(*output);
  std::vector<Sample> samples(instances);
  for (Sample& sample : samples) {
    std::string artifact;
    std::string source;
    if (!(lines >> sample.nanoseconds >> sample.cpu_nanoseconds >> artifact >> source))
      return failure("perch-probe gave no times");
    sample.hit = is_hit(std::exchange(kind, Kind::memo), artifact, source);
  }
  return samples;
}

Result<std::string> output_of(const Command& command) {
  std::atomic<bool> cancel = false;
  const auto watch = [&](std::string&) {
    cancel = interruption() != 0;
    return std::string();
  };
  Result<Finished> finished = run_program(command, {}, {.cancel = &cancel, .own_group = true}, watch);
  if (interruption() != 0)
    return failure("interrupted");
  if (!finished)
    return failure(finished.error());
  if (finished->succeeded())
    return std::move(finished->output);
  if (finished->ending == Ending::exited && !finished->errors.empty())
    return failure(std::string(split_lines(finished->errors).front()));
  return failure(command.arguments.front() + " " + describe_ending(*finished));
}

} // namespace perch::cli
