#include "support/cache_directory.h"

#include "support/descriptor.h"
#include "support/environment.h"
#include "support/files.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>

namespace perch {
namespace {

bool make_directories(const std::string& path) {
  const auto make = [&] { return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (make())
    return true;
  return errno == ENOENT && parent_path(path) != path && make_directories(parent_path(path)) && make();
}

bool is_strangers(const struct stat& file) {
  return file.st_uid != geteuid() && file.st_uid != 0;
}

/// Many systems give each user a group of the same name, and then a umask of 002. Root's group is never one:
/// containers put arbitrary users in it.
bool group_is_owners_alone(const struct stat& file) {
  passwd user{};
  group team{};
  passwd* found_user = nullptr;
  group* found_team = nullptr;
  char user_text[2048];
  char team_text[2048];
  getpwuid_r(file.st_uid, &user, user_text, sizeof user_text, &found_user);
  getgrgid_r(file.st_gid, &team, team_text, sizeof team_text, &found_team);
  if (!found_user || !found_team || file.st_gid == 0 || user.pw_gid != file.st_gid ||
      std::strcmp(team.gr_name, user.pw_name) != 0)
    return false;
  for (char** member = team.gr_mem; *member; ++member)
    if (std::strcmp(*member, user.pw_name) != 0)
      return false;
  return true;
}

/// HOME is often / in a container, and another user's under sudo.
bool can_hold_cache(const std::string& home) {
  struct stat file{};
  if (!home.starts_with('/') || stat(home.c_str(), &file) != 0 || is_strangers(file))
    return false;
  const auto allows = [](const std::string& path, int mode) {
    return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0;
  };
  return allows(home + "/.cache/perch", X_OK) || allows(home + "/.cache", W_OK) || allows(home, W_OK);
}

/// Root's group says nothing here either.
bool is_shared_with_us(const struct stat& folder) {
  return folder.st_gid != 0 && (folder.st_mode & S_IXGRP) &&
         (getegid() == folder.st_gid || group_member(folder.st_gid));
}

/// No value unless root alone could have made the directory.
std::optional<struct stat> system_cache() {
  struct stat cache{};
  struct stat parent{};
  if (lstat(system_cache_directory, &cache) != 0 || !S_ISDIR(cache.st_mode) ||
      stat(parent_path(system_cache_directory).c_str(), &parent) != 0 || parent.st_uid != 0 ||
      (parent.st_mode & (S_IWGRP | S_IWOTH)))
    return std::nullopt;
  return cache;
}

bool is_named_service_user(uid_t user) {
  const std::string name = variable("PERCH_SERVICE_USER");
  if (name.find_first_not_of("0123456789") == std::string::npos)
    return name == std::to_string(user);
  passwd entry{};
  passwd* found = nullptr;
  char text[2048];
  getpwnam_r(name.c_str(), &entry, text, sizeof text, &found);
  return found && entry.pw_uid == user;
}

} // namespace

bool is_trusted(uid_t user, const std::string& directory) {
  if (user == geteuid() || user == 0 || is_named_service_user(user))
    return true;
  std::string_view name = directory;
  name = name.substr(0, name.find_last_not_of('/') + 1);
  const std::optional<struct stat> cache = name == system_cache_directory ? system_cache() : std::nullopt;
  return cache && cache->st_uid == user;
}

bool is_service_directory(const std::string& directory) {
  struct stat file{};
  if (stat(directory.c_str(), &file) != 0 || file.st_uid == geteuid())
    return false;
  return is_trusted(file.st_uid, directory) && (file.st_uid != 0 || is_shared_with_us(file));
}

std::string own_files_directory(const std::string& cache_directory) {
  if (!is_service_directory(cache_directory))
    return cache_directory;
  std::string personal = personal_cache_directory();
  make_directories(personal);
  return personal;
}

bool others_can_write(const std::string& path, const struct stat& file) {
  if (file.st_mode & S_IWOTH)
    return true;
  // With an access control list, the group's bits stand for everyone whom the list names.
  return (file.st_mode & S_IWGRP) &&
         (getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0 || !group_is_owners_alone(file));
}

std::string default_cache_directory() {
  if (const std::string chosen = variable("PERCH_CACHE_DIR"); !chosen.empty())
    return absolute_path(chosen);
  if (const std::optional<struct stat> cache = system_cache(); cache && is_shared_with_us(*cache))
    return system_cache_directory;
  return personal_cache_directory();
}

std::string personal_cache_directory() {
  if (const std::string caches = variable("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/perch";
  if (const std::string home = variable("HOME"); can_hold_cache(home))
    return home + "/.cache/perch";
  return "/tmp/perch-" + std::to_string(geteuid());
}

Result<bool> check_cache_directory(const std::string& directory) {
  const std::string subject = "the cache directory " + directory;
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
  if (!is_trusted(name.st_uid, directory) || !is_trusted(target.st_uid, directory))
    return failure(subject + " belongs to another user; set PERCH_CACHE_DIR to one of your own, or name a "
                             "service's user in PERCH_SERVICE_USER");
  if (others_can_write(directory, target))
    return failure(subject + " is not private: other users can write to it; run chmod 700 on it");
  return true;
}

Result<bool> check_cache_file(const std::string& directory, const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return false;
  if (!is_trusted(file.st_uid, directory) || others_can_write(path, file))
    return failure(path + " is not private: another user can write to it; remove it");
  return true;
}

Result<> create_cache_directory(const std::string& directory) {
  if (!make_directories(directory))
    return system_failure("cannot create the cache directory " + directory);
  const Result<bool> exists = check_cache_directory(directory);
  if (!exists)
    return failure(exists.error());
  if (is_service_directory(directory))
    return failure("the cache directory " + directory + " belongs to a service that runs as another user");
  if (!*exists)
    return failure("the cache directory " + directory + " is a link to nothing");
  return {};
}

} // namespace perch
