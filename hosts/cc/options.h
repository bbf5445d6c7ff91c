// The options that the wrappers keep from the compiler. Their parser, man pages and completion read them.
#pragma once

#include "hosts/cc/channel.h"
#include "proto/choice_flags.h"

#include <string_view>

namespace perch::cc {

inline constexpr std::string_view own_prefix = "--perch-";

struct Option {
  std::string_view name; // After the prefix. It ends with = if it takes a value.
  const char* variable;
  std::string_view value; // Its name in the manual.
  std::string_view help;
};

inline constexpr Option own_options[] = {
    {"strict", "PERCH_STRICT", "", "Make Perch's warnings errors"},
    {"force", "PERCH_FORCE", "", "Keep nests whose sizes are fixed and too small to gain"},
    {"exact-math", "PERCH_EXACT_MATH", "", "Offload only what gives the same bits"},
    {"reassociate", "PERCH_REASSOCIATE", "", "Let floating-point reductions run in any order"},
    {"gpu-arch=", "PERCH_GPU_ARCH", "TARGET", "sm_NN or opencl; the default runs on sm_70 and later"},
    {"libdevice=", "PERCH_LIBDEVICE", "PATH", "The GPU's math library, or none"},
    {"choices=", "PERCH_CHOICES", "TEXT", choice_flags[0].help},
    {"schedule=", "PERCH_SCHEDULE", "FILE", schedule_flag_help},
    {"tuning-file=", "PERCH_TUNING_FILE", "FILE", "Build in the tunings from perch tune --list --json"},
    {"prefetch", prefetch_variable, "", "Write no file, and only fill the cache"},
};

} // namespace perch::cc
