#include "daemon/service/distrust.h"

#include "support/files.h"
#include "support/toolchain.h"

#include <sys/stat.h>

namespace perch {
namespace {

/// Anybody can read it, and only root could put another file in its place after this check.
bool is_public(const std::string& path) {
  if (!path.starts_with('/'))
    return false;
  for (std::string part = path; part != "/"; part = parent_path(part)) {
    struct stat file{};
    if (lstat(part.c_str(), &file) != 0 || file.st_uid != 0)
      return false;
    if (!S_ISLNK(file.st_mode) && ((file.st_mode & (S_IWGRP | S_IWOTH)) ||
                                   !(file.st_mode & (S_ISDIR(file.st_mode) ? S_IXOTH : S_IROTH))))
      return false;
  }
  return true;
}

} // namespace

std::string part_scope(const WorkerSettings& settings, const Caller& caller, const Key& key, bool renewal) {
  const bool trusted = renewal ? !settings.serves_others : caller.may_administer;
  return trusted || settings.callers_share_parts ? "" : key;
}

Result<> check_named_libdevice(const WorkerSettings& settings, const Caller& caller,
                               const std::string& path) {
  if (path.empty() || path == "none" || (caller.local && caller.may_administer) ||
      (path.ends_with(".bc") && is_public(path) && is_public(real_path(path))) ||
      path == find_libdevice(settings.libdevice))
    return {};
  return failure(
      "this perchd reads no libdevice but its own, or a .bc file that root installed for all, and not " +
      path + "; unset PERCH_LIBDEVICE");
}

} // namespace perch
