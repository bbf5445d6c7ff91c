// perchd logs through spdlog's default logger. Its formatter escapes and bounds every message, so that text
// from a module, a path or a peer cannot forge a line.
#pragma once

#include <string>

namespace perch {

struct LogSettings {
  std::string level = "info";
  std::string format = "text"; // Or "json".
};

/// Logs to `file`, which is rotated, or else to standard error. No other thread may be logging.
void start_log(const LogSettings& settings, const std::string& file = {});

/// While it lives, the lines that this thread logs carry the request's id.
class LogScope {
public:
  explicit LogScope(std::string request);
  LogScope(const LogScope&) = delete;
  LogScope& operator=(const LogScope&) = delete;
  ~LogScope();

  /// This thread's request, or nothing.
  static const std::string& request();

private:
  std::string outer_;
};

} // namespace perch
