#pragma once

#include "support/descriptor.h"

#include <chrono>
#include <map>
#include <string>
#include <vector>

struct inotify_event; // NOLINT(readability-identifier-naming): the kernel's name.

namespace perch::cli {

/// Tells which files below some folders have been written, through inotify.
class Watcher {
public:
  struct Changes {
    std::vector<std::string> files;
    std::vector<std::string> errors; // About folders that cannot be watched. The others still are.
  };

  static Result<Watcher> create(const std::vector<std::string>& folders);

  /// The files that were there at the start. Call it first.
  Changes present() { return take(Clock::time_point::max()); }

  /// Blocks until there is something to tell. Fails once none of the folders is left.
  Result<Changes> next();

private:
  using Clock = std::chrono::steady_clock;

  void watch_tree(const std::string& folder);
  void forget_tree(const std::string& folder);
  Changes take(Clock::time_point written_before);
  void handle(const inotify_event& event);
  Result<> read_events(int milliseconds);

  Descriptor inotify_;
  std::vector<std::string> roots_;
  std::map<int, std::string> folders_;               // By watch descriptor.
  std::map<std::string, Clock::time_point> pending_; // When each file was last written.
  std::vector<std::string> errors_;
};

} // namespace perch::cli
