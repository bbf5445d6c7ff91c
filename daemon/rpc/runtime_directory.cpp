#include "daemon/rpc/runtime_directory.h"

#include "daemon/rpc/socket.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/hash.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace perch::rpc {
namespace {

bool is_private(const std::string& folder) {
  return check_cache_directory(folder).value_or(false);
}

/// In order of preference. The last two are in memory or near it, and do not depend on a login session.
std::vector<std::string> spare_folders(const std::string& cache_directory) {
  const std::string resolved = real_path(cache_directory);
  const std::string name =
      "/run-" + to_hex(hash(resolved.empty() ? cache_directory : resolved)).substr(0, 16);
  const std::string own = "/perch-" + std::to_string(geteuid());
  std::vector<std::string> folders{"/tmp" + own + name, "/dev/shm" + own + name};
  if (const std::string session = variable("XDG_RUNTIME_DIR");
      session.starts_with('/') && is_private(session))
    folders.insert(folders.begin(), session + "/perch" + name);
  return folders;
}

std::string served_spare_folder(const std::string& cache_directory) {
  for (const std::string& folder : spare_folders(cache_directory))
    if (is_private(parent_path(folder)) && is_private(folder))
      if (const Result<Descriptor> daemon = connect_to(socket_path(folder)); daemon && *daemon)
        return folder;
  return {};
}

/// Tries, since no figure of free space covers quotas and every file system. The last file is for the socket.
bool can_hold_daemon(const std::string& folder) {
  for (const char* name : {"/perchd.lock", "/perchd.start"})
    if (!Descriptor(open((folder + name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)))
      return false;
  std::string probe = folder + "/perchd.probe-XXXXXX";
  return Descriptor(mkostemp(probe.data(), O_CLOEXEC)) && unlink(probe.c_str()) == 0;
}

/// Whether the disk is why a folder cannot be made. Any other cause is a mistake in its name.
bool disk_forbids(std::string folder) {
  while (access(parent_path(folder).c_str(), F_OK) != 0 && parent_path(folder) != folder)
    folder = parent_path(folder);
  return mkdir(folder.c_str(), 0700) != 0 && (errno == EROFS || errno == ENOSPC || errno == EDQUOT);
}

} // namespace

Result<std::string> make_runtime_directory(const std::string& cache_directory) {
  const Result<> created = create_cache_directory(cache_directory);
  if (!created && !disk_forbids(cache_directory))
    return failure(created.error());
  if (std::string served = served_spare_folder(cache_directory); !served.empty())
    return served;
  if (created && can_hold_daemon(cache_directory))
    return cache_directory;
  for (const std::string& folder : spare_folders(cache_directory))
    if (create_cache_directory(parent_path(folder)) && create_cache_directory(folder) &&
        can_hold_daemon(folder))
      return folder;
  return failure("cannot make files in " + cache_directory +
                 ", nor in $XDG_RUNTIME_DIR, /tmp or /dev/shm; set PERCH_CACHE_DIR to a writable directory");
}

std::string find_runtime_directory(const std::string& cache_directory) {
  if (std::string served = served_spare_folder(cache_directory); !served.empty())
    return served;
  return is_private(cache_directory) ? cache_directory : "";
}

} // namespace perch::rpc
