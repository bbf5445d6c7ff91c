#pragma once

#include "cli/tune/waiting.h"

namespace perch::cli {

/// Tells standard error how the tuning goes. Each line gives the share of the budget that has been used.
class Progress {
public:
  explicit Progress(Seconds budget);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void say(const std::string& line);

  /// On a terminal, the next line takes its place. A pipe does not get it.
  void doing(const std::string& line);

  Seconds elapsed() const { return Time::clock::now() - start_; }
  Time deadline() const { return deadline_; }

private:
  std::string stamped(const std::string& line) const;
  void erase();

  Time start_ = Time::clock::now();
  Time deadline_;
  bool on_terminal_;
  bool pending_ = false; // The cursor is at the end of a line from `doing`.
};

/// "850 us", "12.3 ms", "4.20 s".
std::string time_text(double seconds);

} // namespace perch::cli
