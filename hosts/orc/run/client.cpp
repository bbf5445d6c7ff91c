#include "hosts/orc/run/client.h"

#include "daemon/compiler/read/read.h"
#include "hosts/orc/run/diagnostic.h"

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>
#include <unistd.h>

namespace perch::run {
namespace {

using Settings = std::map<std::string, std::string>;

/// Never freed, for the program's threads may run on while the process exits.
struct ForExit {
  perch_client* handle = nullptr;
  std::shared_ptr<orc::Binding> binding = std::make_shared<orc::Binding>();
  pid_t process = getpid();
};

std::string effective(const Settings& settings, const std::string& name, const char* variable) {
  if (const auto found = settings.find(name); found != settings.end())
    return found->second;
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

Result<> check_access(const std::filesystem::path& path, int mode, const std::string& action) {
  if (access(path.c_str(), mode) != 0)
    return failure("cannot " + action + ": " + std::generic_category().message(errno));
  return {};
}

/// libperch would find these faults only in the background or at exit, when it is too late to say so.
Result<> check_early(const Settings& settings) {
  if (const std::string arch = effective(settings, "gpu-arch", "PERCH_GPU_ARCH"); !arch.empty())
    if (auto known = check_gpu_arch(arch); !known)
      return known;
  if (const std::string path = effective(settings, "libdevice", "PERCH_LIBDEVICE");
      !path.empty() && path != "none")
    if (auto readable = check_access(path, R_OK, "read libdevice " + path); !readable)
      return readable;
  if (const auto report = settings.find("report"); report != settings.end()) {
    const std::filesystem::path path = report->second;
    const std::string action = "write the report to " + report->second;
    std::error_code ignored;
    if (is_directory(path, ignored))
      return failure("cannot " + action + ": it is a directory");
    return check_access(exists(path, ignored) ? path : path.parent_path() / ".", W_OK, action);
  }
  return {};
}

/// Null if libperch could not start.
Result<perch_client*> open_handle(const Settings& settings) {
  const std::unique_ptr<perch_options, decltype(&perch_options_free)> options(perch_options_new(),
                                                                              perch_options_free);
  for (const auto& [name, value] : settings)
    if (perch_options_set(options.get(), name.c_str(), value.c_str()) != PERCH_OK)
      return failure(perch_last_error());
  perch_client* handle = nullptr;
  if (perch_open(options.get(), &handle) == PERCH_INVALID_ARGUMENT)
    return failure(perch_last_error());
  return handle;
}

void close_client(int status, void* argument) {
  auto* client = static_cast<ForExit*>(argument);
  if (getpid() != client->process)
    return; // A forked child inherits exit handlers, but the report and the verdict are its parent's.
  const std::uint64_t mismatches = perch_mismatch_count(client->handle);
  client->binding->close();
  perch_close(client->handle);
  if (mismatches == 0)
    return;
  complain("verification failed: the routes differed in " + std::to_string(mismatches) +
           (mismatches == 1 ? " run" : " runs"));
  // glibc lets a handler call exit: the remaining handlers still run, and the last status counts.
  if (static_cast<unsigned char>(status) == 0)
    std::exit(EXIT_FAILURE);
}

} // namespace

Result<Connection> open_client(const Settings& settings) {
  if (auto checked = check_early(settings); !checked)
    return failure(checked.error());
  const auto handle = open_handle(settings);
  if (!handle)
    return failure(handle.error());
  static auto* const client = new ForExit{.handle = *handle};
  on_exit(close_client, client);
  return Connection{Client::borrow(*handle), client->binding};
}

} // namespace perch::run
