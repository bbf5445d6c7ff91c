#include "support/environment.h"

#include "support/files.h"
#include "support/host_cpu.h"

#include <strings.h>
#include <unistd.h>

#include <cstdlib>

namespace perch {

std::string variable(const char* name, std::string_view fallback) {
  const char* value = secure_getenv(name);
  return std::string(value && *value ? value : fallback);
}

bool variable_is_on(const char* name) {
  const std::string value = variable(name, "0");
  for (const char* off : {"0", "false", "no", "off"})
    if (strcasecmp(value.c_str(), off) == 0)
      return false;
  return true;
}

CompileOptions compile_options_from_environment() {
  CompileOptions options;
  options.cpu_level = host_cpu_level();
  options.cache_class = host_cache_class();
  options.gpu_arch = variable("PERCH_GPU_ARCH", options.gpu_arch);
  options.libdevice = libdevice_option(variable("PERCH_LIBDEVICE"));
  options.force = variable_is_on("PERCH_FORCE");
  options.exact_math = variable_is_on("PERCH_EXACT_MATH");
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
