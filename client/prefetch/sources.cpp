#include "client/prefetch/sources.h"

#include "daemon/service/limits.h"
#include "support/descriptor.h"
#include "support/files.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace perch {
namespace {

mode_t type_of(const std::string& path, decltype(stat)* examine = stat) {
  struct stat facts{};
  return examine(path.c_str(), &facts) == 0 ? facts.st_mode & S_IFMT : 0;
}

Result<std::vector<std::string>> paths_in(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  if (!stream)
    return system_failure("cannot read " + folder);
  std::vector<std::string> paths;
  while (const dirent* entry = readdir(stream.get()))
    if (entry->d_name[0] != '.')
      paths.push_back(folder + (folder.ends_with('/') ? "" : "/") + entry->d_name);
  return paths;
}

} // namespace

bool is_module_name(const std::string& path) {
  return path.ends_with(".ll") || path.ends_with(".bc");
}

bool is_database(const std::string& path) {
  return path.ends_with(".json") && !is_folder(path);
}

bool is_folder(const std::string& path) {
  return type_of(path) == S_IFDIR;
}

Listing list_files(const std::string& folder, const std::function<void(const std::string&)>& on_folder) {
  Listing listing;
  for (std::vector<std::string> unread{folder}; !unread.empty();) {
    const std::string next = std::move(unread.back());
    unread.pop_back();
    if (on_folder)
      on_folder(next);
    Result<std::vector<std::string>> paths = paths_in(next);
    if (!paths) {
      listing.errors.push_back(std::move(paths.error()));
      continue;
    }
    for (std::string& path : *paths) {
      if (type_of(path, lstat) == S_IFDIR)
        unread.push_back(std::move(path));
      else if (type_of(path) == S_IFREG)
        listing.files.push_back(std::move(path));
    }
  }
  std::ranges::sort(listing.files);
  return listing;
}

Listing list_modules(const std::string& folder) {
  Listing listing = list_files(folder);
  std::erase_if(listing.files, [](const std::string& path) { return !is_module_name(path); });
  return listing;
}

Result<std::string> read_module_file(const std::string& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0)
    return system_failure("cannot read " + path);
  if (!S_ISREG(facts.st_mode))
    return failure("cannot read " + path + ": it is not an ordinary file");
  if (std::cmp_greater(facts.st_size, largest_module))
    return failure(path + " is larger than the limit of " + std::to_string(largest_module >> 20) + " MiB");
  return read_file(path, largest_module);
}

} // namespace perch
