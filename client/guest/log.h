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

/// While it lives, this thread's writes to a broken pipe fail instead of raising SIGPIPE.
class QuietPipes {
public:
  QuietPipes();
  QuietPipes(const QuietPipes&) = delete;
  QuietPipes& operator=(const QuietPipes&) = delete;
  ~QuietPipes();

private:
  sigset_t pipe_;
  sigset_t before_;
  bool was_pending_;
};

} // namespace perch
