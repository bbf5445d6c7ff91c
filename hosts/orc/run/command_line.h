#pragma once

#include "support/result.h"

#include <map>
#include <span>
#include <string>

namespace perch::run {

struct CommandLine {
  bool help = false;
  bool wait = false;
  bool chooses = false; // There are choices or a schedule, which the compiler may refuse.
  std::map<std::string, std::string> settings; // For perch_options_set.
  std::span<char*> arguments;                  // The program's argv: MODULE, then ARGS.
};

/// `words` is argv without the command's own name. Options end at MODULE, or after "--".
Result<CommandLine> parse_command_line(std::span<char*> words);

std::string usage();

} // namespace perch::run
