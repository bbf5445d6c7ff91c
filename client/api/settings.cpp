#include "client/api/settings.h"

#include "client/guest/variables.h"
#include "proto/choice_flags.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/gpu_target.h"

#include <strings.h>

#include <charconv>

namespace perch {
namespace {

template <typename T>
Result<> choose(T& setting, const std::string& value,
                std::initializer_list<std::pair<const char*, T>> choices) {
  std::string names;
  for (const auto& [name, meaning] : choices) {
    if (strcasecmp(value.c_str(), name) == 0) {
      setting = meaning;
      return {};
    }
    names.append(names.empty() ? "" : ", ").append(name);
  }
  return failure("'" + value + "' is not one of " + names);
}

Result<> set_switch(bool& setting, const std::string& value) {
  return parse_switch(value).map([&](bool on) { setting = on; });
}

Result<> set_text(std::string& setting, std::string value) {
  setting = std::move(value);
  return {};
}

/// "4096", "64K", "256M" or "2G"
Result<> set_size(auto& setting, const std::string& value) {
  std::uint64_t number = 0;
  const auto [unit, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  int shift = 0;
  const Result<> known = choose<int>(shift, unit, {{"", 0}, {"K", 10}, {"M", 20}, {"G", 30}});
  if (error != std::errc() || !known || number > UINT64_MAX >> shift)
    return failure("'" + value + "' is not a number of bytes, such as 4096, 64K, 256M or 2G");
  setting = number << shift;
  return {};
}

Result<> set_device(Settings& settings, const std::string& value) {
  using enum DeviceChoice;
  return choose<DeviceChoice>(settings.policy.device, value,
                              {{"auto", automatic}, {"cuda", cuda}, {"cpu", cpu}, {"opencl", opencl}});
}

Result<> set_specialise(Settings& settings, const std::string& value) {
  using enum Specialise;
  return choose<Specialise>(settings.policy.specialise, value,
                            {{"auto", automatic}, {"off", off}, {"eager", eager}});
}

Result<> set_log(Settings& settings, const std::string& value) {
  using enum LogLevel;
  return choose<LogLevel>(settings.policy.log.threshold, value,
                          {{"off", off}, {"error", error}, {"warn", warn}, {"info", info}, {"debug", debug}});
}

Result<> set_server(Settings& settings, const std::string& value) {
  return set_text(settings.daemon.server,
                  value.starts_with("unix:") ? "unix:" + absolute_path(value.substr(5)) : value);
}

/// A name with no slash is for the dynamic loader to find.
Result<> set_library(std::string& setting, const std::string& value) {
  return set_text(setting, value.find('/') == std::string::npos ? value : absolute_path(value));
}

Result<> set_choices(Settings& settings, const std::string& value) {
  return join_choices({}, value).map([&](std::string text) { settings.compile.choices = std::move(text); });
}

Result<> set_schedule(Settings& settings, const std::string& path) {
  return read_schedules(path).map([&](std::string bytes) { settings.compile.schedules = std::move(bytes); });
}

Result<> set_count(std::uint32_t& setting, const std::string& value) {
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), setting);
  if (error != std::errc() || end != value.data() + value.size() || setting == 0)
    return failure("'" + value + "' is not a positive whole number");
  return {};
}

struct Option {
  const char* name;
  const char* variable;
  Result<> (*set)(Settings&, const std::string&);
};

using Text = const std::string&;

constexpr Option known_options[] = {
    {"cache-dir", "PERCH_CACHE_DIR",
     [](Settings& s, Text v) { return set_text(s.daemon.cache_directory, absolute_path(v)); }},
    {"server", "PERCH_SERVER", set_server},
    {"device", "PERCH_DEVICE", set_device},
    {"force", "PERCH_FORCE", [](Settings& s, Text v) { return set_switch(s.policy.force, v); }},
    {"wait-for-device", "PERCH_WAIT_FOR_DEVICE",
     [](Settings& s, Text v) { return set_switch(s.policy.wait_for_device, v); }},
    {"verify", "PERCH_VERIFY", [](Settings& s, Text v) { return set_switch(s.policy.verify, v); }},
    {"gpu-arch", "PERCH_GPU_ARCH", [](Settings& s, Text v) { return set_text(s.compile.gpu_arch, v); }},
    {"exact-math", "PERCH_EXACT_MATH",
     [](Settings& s, Text v) { return set_switch(s.compile.exact_math, v); }},
    {"reassociate", "PERCH_REASSOCIATE",
     [](Settings& s, Text v) { return set_switch(s.compile.reassociate, v); }},
    {"libdevice", "PERCH_LIBDEVICE",
     [](Settings& s, Text v) { return set_text(s.compile.libdevice, libdevice_option(v)); }},
    {"choices", "PERCH_CHOICES", set_choices},
    {"schedule", "PERCH_SCHEDULE", set_schedule},
    {"cuda-library", "PERCH_CUDA_LIBRARY",
     [](Settings& s, Text v) { return set_library(s.policy.drivers.cuda_library, v); }},
    {"opencl-library", "PERCH_OPENCL_LIBRARY",
     [](Settings& s, Text v) { return set_library(s.policy.drivers.opencl.library, v); }},
    {"opencl-device", "PERCH_OPENCL_DEVICE",
     [](Settings& s, Text v) { return set_text(s.policy.drivers.opencl.device, v); }},
    {"opencl-cache", "PERCH_OPENCL_CACHE",
     [](Settings& s, Text v) { return set_size(s.policy.drivers.opencl.cache_bytes, v); }},
    {"device-pool", "PERCH_DEVICE_POOL",
     [](Settings& s, Text v) { return set_size(s.policy.memory.device_pool, v); }},
    {"pinned-memory", "PERCH_PINNED_MEMORY",
     [](Settings& s, Text v) { return set_size(s.policy.memory.pinned, v); }},
    {"time-kernels", "PERCH_TIME_KERNELS",
     [](Settings& s, Text v) { return set_switch(s.policy.time_kernels, v); }},
    {"time-calls", "PERCH_TIME_CALLS",
     [](Settings& s, Text v) { return set_switch(s.policy.time_calls, v); }},
    {"tuning", "PERCH_TUNING", [](Settings& s, Text v) { return set_switch(s.policy.tuning, v); }},
    {"specialise", "PERCH_SPECIALISE", set_specialise},
    {"threads", "PERCH_THREADS", [](Settings& s, Text v) { return set_count(s.policy.threads, v); }},
    {"scratch-memory", "PERCH_SCRATCH_MEMORY",
     [](Settings& s, Text v) { return set_size(s.policy.scratch_limit, v); }},
    {"report", "PERCH_REPORT", [](Settings& s, Text v) { return set_text(s.report_file, absolute_path(v)); }},
    {"log", "PERCH_LOG", set_log},
    {"disable", "PERCH_DISABLE", [](Settings& s, Text v) { return set_switch(s.disabled, v); }},
};

std::string value_of(const Option& option, const Options& options) {
  const auto chosen = options.find(option.name);
  return chosen != options.end() ? chosen->second : variable(option.variable);
}

void settle_gpu(Settings& settings, const Options& options) {
  const auto given = [&](std::string_view name) {
    return value_of(*std::ranges::find(known_options, name, &Option::name), options);
  };
  gpu::OpenclOptions& opencl = settings.policy.drivers.opencl;
  settings.compile.gpu_arch = choose_gpu_target({.device = given("device"),
                                                 .gpu_arch = given("gpu-arch"),
                                                 .names_cuda = !given("cuda-library").empty(),
                                                 .names_opencl = !(opencl.library + opencl.device).empty()});
  settings.policy.api = gpu::api_for(settings.compile.gpu_arch);
  opencl.gpus_only = settings.policy.device != DeviceChoice::opencl;
  opencl.cache_directory = settings.policy.cache_directory;
}

} // namespace

Result<> check_option(std::string_view name, const std::string& value) {
  const Option* const option = std::ranges::find(known_options, name, &Option::name);
  if (option == std::end(known_options))
    return failure("there is no option named '" + std::string(name) + "'");
  if (option->set == set_schedule && !value.empty())
    return {}; // The file may be a pipe, which can be read only once.
  Settings scratch;
  const Result<> set = value.empty() ? failure("the value is empty") : option->set(scratch, value);
  return set.map_error([&](const std::string& cause) { return std::string(name) + ": " + cause; });
}

Result<Settings> read_settings(const Options& options) {
  copy_variables();
  Settings settings{daemon_address_from_environment(), compile_options_from_environment()};
  for (const Option& option : known_options) {
    const std::string value = value_of(option, options);
    if (value.empty())
      continue;
    if (const Result<> set = option.set(settings, value); !set)
      return failure((options.contains(option.name) ? option.name : option.variable) + (": " + set.error()));
  }
  settings.policy.cache_directory = own_files_directory(settings.daemon.cache_directory);
  settle_gpu(settings, options);
  if (const Result<> consistent = check_consistent(settings.compile); !consistent)
    return failure(consistent.error());
  settings.compile.force = settings.policy.force;
  settings.policy.mismatches = std::make_shared<std::atomic<std::uint64_t>>(0);
  return settings;
}

} // namespace perch
