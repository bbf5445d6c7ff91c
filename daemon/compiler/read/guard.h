// LLVM's readers and its verifier recurse without a limit, through metadata above all, and some of their
// checks take quadratic time. No count of the input foresees all of that, so the worker watches them instead.
#pragma once

#include <csignal>

#include <string>

namespace perch::compiler {

/// How the process ends when a guard stops it: it writes what `format` makes of the error, and exits.
struct LastWords {
  int descriptor;
  std::string (*format)(const std::string& error);
  int status;
};

void set_last_words(const LastWords& words);

/// While it lives, running out of stack or of processor time refuses the module, and ends the process. For
/// the main thread.
class ReadingGuard {
public:
  explicit ReadingGuard(std::size_t module_size);
  ReadingGuard(const ReadingGuard&) = delete;
  ReadingGuard& operator=(const ReadingGuard&) = delete;
  ~ReadingGuard();

private:
  stack_t earlier_stack_{};
  struct sigaction earlier_fault_{};
  struct sigaction earlier_timer_{};
};

} // namespace perch::compiler
