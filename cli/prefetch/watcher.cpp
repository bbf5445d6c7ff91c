// Folders are watched, not files, so a save that renames a new file over the old one is seen like any other.
#include "cli/prefetch/watcher.h"

#include "client/prefetch/sources.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace perch::cli {
namespace {

/// A burst of writes gives one compile.
constexpr std::chrono::milliseconds quiet_time{100};

constexpr std::uint32_t events_of_interest =
    IN_CLOSE_WRITE | IN_MODIFY | IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_MOVE_SELF | IN_ONLYDIR;

/// A link is whole as soon as it is made, and nobody will close it. Any other new file is still empty.
bool is_link(const std::string& path) {
  struct stat facts{};
  return lstat(path.c_str(), &facts) == 0 && (S_ISLNK(facts.st_mode) || facts.st_nlink > 1);
}

bool is_file(const std::string& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode);
}

} // namespace

Result<Watcher> Watcher::create(const std::vector<std::string>& folders) {
  Watcher watcher;
  watcher.inotify_.reset(inotify_init1(IN_CLOEXEC));
  if (!watcher.inotify_)
    return system_failure("cannot watch for changes");
  for (std::string folder : folders) {
    if (!is_folder(folder))
      return failure("cannot watch " + folder + ": it is not a folder");
    while (folder.size() > 1 && folder.ends_with('/'))
      folder.pop_back();
    watcher.watch_tree(folder);
    watcher.roots_.push_back(std::move(folder));
  }
  return watcher;
}

/// Each folder is watched before it is read, so no file can slip in between.
void Watcher::watch_tree(const std::string& folder) {
  const Listing listing = list_files(folder, [&](const std::string& found) {
    if (const int watch = inotify_add_watch(inotify_.get(), found.c_str(), events_of_interest); watch >= 0)
      folders_[watch] = found;
    else if (errno == ENOSPC)
      errors_.push_back("cannot watch " + found + ": raise the sysctl fs.inotify.max_user_watches");
    else if (errno != ENOENT)
      errors_.push_back(system_failure("cannot watch " + found).value());
  });
  for (const std::string& file : listing.files)
    pending_[file] = Clock::now();
}

void Watcher::forget_tree(const std::string& folder) {
  std::erase_if(folders_, [&](const auto& watched) {
    if (watched.second != folder && !watched.second.starts_with(folder + "/"))
      return false;
    inotify_rm_watch(inotify_.get(), watched.first);
    return true;
  });
}

void Watcher::handle(const inotify_event& event) {
  if (event.mask & IN_Q_OVERFLOW) { // Anything may have happened.
    for (const std::string& root : roots_)
      watch_tree(root);
    return;
  }
  const auto watched = folders_.find(event.wd);
  if (watched == folders_.end())
    return;
  const std::string folder = watched->second;
  if (event.mask & IN_IGNORED)
    folders_.erase(watched);
  if ((event.mask & IN_MOVE_SELF) && std::ranges::count(roots_, folder) > 0)
    forget_tree(folder);
  if (event.len == 0 || event.name[0] == '.')
    return;

  const std::string path = folder + (folder.ends_with('/') ? "" : "/") + event.name;
  if (event.mask & IN_ISDIR) {
    if (event.mask & IN_MOVED_FROM)
      forget_tree(path);
    else if (event.mask & (IN_CREATE | IN_MOVED_TO))
      watch_tree(path);
  } else if (event.mask & IN_MODIFY) {
    pending_.erase(path); // It is half written. Closing it brings it back.
  } else if ((event.mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) || ((event.mask & IN_CREATE) && is_link(path))) {
    pending_[path] = Clock::now();
  }
}

Result<> Watcher::read_events(int milliseconds) {
  if (pollfd ready{inotify_.get(), POLLIN}; poll(&ready, 1, milliseconds) <= 0)
    return {};
  alignas(inotify_event) char block[65536];
  const ssize_t size = read(inotify_.get(), block, sizeof block);
  if (size < 0 && errno != EINTR)
    return system_failure("cannot watch for changes");
  for (ssize_t offset = 0; offset < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(block + offset);
    handle(event);
    offset += sizeof event + event.len;
  }
  return {};
}

Watcher::Changes Watcher::take(Clock::time_point written_before) {
  Changes changes{.errors = std::exchange(errors_, {})};
  std::erase_if(pending_, [&](const auto& entry) {
    const auto& [file, written] = entry;
    if (written >= written_before)
      return false;
    if (is_file(file)) // It may have been an editor's temporary one.
      changes.files.push_back(file);
    return true;
  });
  return changes;
}

Result<Watcher::Changes> Watcher::next() {
  for (;;) {
    Changes changes = take(Clock::now() - quiet_time);
    if (!changes.files.empty() || !changes.errors.empty())
      return changes;
    if (folders_.empty())
      return failure("there is nothing left to watch: " + roots_.front() +
                     " was removed, moved or cannot be read");
    if (const Result<> read = read_events(pending_.empty() ? -1 : quiet_time.count() / 2); !read)
      return failure(read.error());
  }
}

} // namespace perch::cli
