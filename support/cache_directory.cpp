#include "support/cache_directory.h"

#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace perch {
namespace {

bool make_directories(const std::string& path) {
  const auto make = [&] { return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (make())
    return true;
  return errno == ENOENT && parent_path(path) != path && make_directories(parent_path(path)) && make();
}

} // namespace

std::string default_cache_directory() {
  if (const std::string chosen = variable("PERCH_CACHE_DIR"); !chosen.empty())
    return absolute_path(chosen);
  if (const std::string caches = variable("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/perch";
  if (const std::string home = variable("HOME"); home.starts_with('/') && access(home.c_str(), F_OK) == 0)
    return home + "/.cache/perch";
  return "/tmp/perch-" + std::to_string(geteuid());
}

Result<bool> check_cache_directory(const std::string& directory) {
  const std::string subject = "the cache directory " + directory;
  const auto stranger = [](const struct stat& file) { return file.st_uid != geteuid() && file.st_uid != 0; };
  struct stat name{};
  struct stat target{};
  if (lstat(directory.c_str(), &name) != 0 || stat(directory.c_str(), &target) != 0) {
    if (errno == ENOENT)
      return false;
    return system_failure("cannot use " + subject);
  }
  if (!S_ISDIR(target.st_mode))
    return failure(subject + " is not a directory; set PERCH_CACHE_DIR to one");
  // The owner of a link could point it elsewhere after this check.
  if (stranger(name) || stranger(target))
    return failure(subject + " belongs to another user; set PERCH_CACHE_DIR to one of your own");
  if (target.st_mode & (S_IWGRP | S_IWOTH))
    return failure(subject + " is not private: other users can write to it; run chmod 700 on it");
  return true;
}

Result<> create_cache_directory(const std::string& directory) {
  if (!make_directories(directory))
    return system_failure("cannot create the cache directory " + directory);
  const Result<bool> exists = check_cache_directory(directory);
  if (!exists)
    return failure(exists.error());
  if (!*exists)
    return failure("the cache directory " + directory + " is a link to nothing");
  return {};
}

} // namespace perch
