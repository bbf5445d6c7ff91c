#pragma once

#include <csignal>
#include <string_view>

namespace perch {

enum class LogLevel { off, error, warn, info, debug };

struct Log {
  LogLevel threshold = LogLevel::error;

  bool wants(LogLevel level) const { return level <= threshold; }

  /// One line on stderr, in one write, and without the host's stdio.
  void write(LogLevel level, std::string_view text) const;
};

/// While it lives, this thread's write to a broken pipe, or past the limit on a file's size, fails instead of
/// raising a signal.
class QuietWrites {
public:
  QuietWrites();
  QuietWrites(const QuietWrites&) = delete;
  QuietWrites& operator=(const QuietWrites&) = delete;
  ~QuietWrites();

private:
  sigset_t ours_;
  sigset_t before_;
};

} // namespace perch
