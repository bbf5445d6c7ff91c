// How choices and schedules get from a command line or a variable into CompileOptions.
#pragma once

#include "proto/request.h"

#include <array>

namespace perch {

inline constexpr std::size_t largest_schedules = 4 << 20;

/// Every command that compiles has these.
struct ChoiceFlag {
  const char* name;
  const char* key; // What it sets. Empty where the value is a whole text of choices.
  const char* value;
  const char* help;
};

inline constexpr std::array choice_flags{
    ChoiceFlag{"--choices", "", "TEXT", "Sizes and the like, as in 'unroll=4 @gemm threads=2'"},
    ChoiceFlag{"--block", "block", "XxYxZ", "Threads in a GPU block, as in 32x8"},
    ChoiceFlag{"--tile", "tile", "XxYxZ", "Points that a GPU block computes; a multiple of the block"},
    ChoiceFlag{"--grid", "grid", "XxYxZ", "The most GPU blocks in a launch"},
    ChoiceFlag{"--cpu-tile", "cpu.tile", "AxBxC", "Iterations in a CPU tile, innermost loop first"},
};

inline constexpr const char* schedule_flag_help = "Use the schedules in this jscop file";

/// The values that each of `choice_flags` was given.
using ChoiceArguments = std::array<std::vector<std::string>, choice_flags.size()>;

/// One text, checked and in its usual spelling, in which `later` overrides `earlier`.
Result<std::string> join_choices(const std::string& earlier, const std::string& later);

/// PERCH_CHOICES, overridden by the flags.
Result<std::string> choices_from(const ChoiceArguments& arguments);

/// The bytes for CompileOptions::schedules. Only the compiler can tell whether they make sense.
Result<std::string> read_schedules(const std::string& path);

/// What a command that parses with CLI11 was given.
struct ChoiceOptions {
  ChoiceArguments arguments;
  std::string schedule_file;

  void add_to(auto& command) {
    for (std::size_t i = 0; i < choice_flags.size(); ++i)
      command.add_option(choice_flags[i].name, arguments[i], choice_flags[i].help)
          ->type_name(choice_flags[i].value)
          ->allow_extra_args(false);
    command.add_option("--schedule", schedule_file, schedule_flag_help)->type_name("FILE");
  }

  /// Reads the variables too.
  Result<> apply(CompileOptions& options) const;
};

} // namespace perch
