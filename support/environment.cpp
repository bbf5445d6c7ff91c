#include "support/environment.h"

#include "support/files.h"
#include "support/gpu_target.h"
#include "support/host_cpu.h"
#include "support/variable_source.h"

#include <strings.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace perch {

namespace {

std::string from_environment(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

constinit std::atomic<std::string (*)(const char*)> variable_source = from_environment;

} // namespace

void take_variables_from(std::string (*source)(const char* name)) {
  variable_source = source;
}

std::string variable(const char* name, std::string_view fallback) {
  std::string value = variable_source.load()(name);
  return value.empty() ? std::string(fallback) : value;
}

Result<bool> parse_switch(const std::string& value) {
  const auto is = [&](const char* word) { return strcasecmp(value.c_str(), word) == 0; };
  if (is("1") || is("true") || is("on") || is("yes"))
    return true;
  if (is("0") || is("false") || is("off") || is("no"))
    return false;
  return failure("'" + value + "' is not one of 1, true, on, yes, 0, false, off, no");
}

bool variable_is_on(const char* name) {
  return parse_switch(variable(name, "0")).value_or(false);
}

Result<> check_compile_variables() {
  for (const char* name : {"PERCH_FORCE", "PERCH_EXACT_MATH", "PERCH_REASSOCIATE"})
    if (const Result<bool> on = parse_switch(variable(name, "0")); !on)
      return failure(name + (": " + on.error()));
  return {};
}

CompileOptions compile_options_from_environment() {
  CompileOptions options;
  options.cpu_level = host_cpu_level();
  options.cache_class = host_cache_class();
  options.gpu_arch = choose_gpu_target(gpu_wishes_from_environment());
  options.libdevice = libdevice_option(variable("PERCH_LIBDEVICE"));
  options.force = variable_is_on("PERCH_FORCE");
  options.exact_math = variable_is_on("PERCH_EXACT_MATH");
  options.reassociate = variable_is_on("PERCH_REASSOCIATE");
  return options;
}

std::string libdevice_option(const std::string& path_or_none) {
  return path_or_none == "none" ? path_or_none : absolute_path(path_or_none);
}

std::vector<std::string> copy_environment() {
  std::vector<std::string> copy;
  for (char** entry = environ; entry && *entry; ++entry)
    copy.emplace_back(*entry);
  return copy;
}

void set_variable(std::vector<std::string>& environment, std::string_view name, std::string_view value) {
  const std::string prefix = std::string(name) + "=";
  std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
  if (!value.empty())
    environment.push_back(prefix + std::string(value));
}

} // namespace perch
