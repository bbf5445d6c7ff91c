// The flags of `perch run`, beside `choice_flags`. Its parser, its help, its man page and completion read
// them.
#pragma once

#include "proto/choice_flags.h"

#include <array>
#include <string_view>

namespace perch::run {

/// Each stands for the libperch option `setting`.
struct Flag {
  std::string_view name;
  std::string_view setting;
  std::string_view value; // Its name in the help. Empty for a switch.
  std::string_view help;
};

inline constexpr std::array flags{
    Flag{"--wait", "wait-for-device", "", "Wait for the compile, and for the device to start"},
    Flag{"--force", "force", "", "Offload every legal nest, however small"},
    Flag{"--verify", "verify", "", "Run both routes, and fail if they differ"},
    Flag{"--device", "device", "NAME", "auto (default), cuda, opencl or cpu"},
    Flag{"--opencl-device", "opencl-device", "ID",
         "A place from perch doctor, such as 0:1, or part of a name"},
    Flag{"--gpu-arch", "gpu-arch", "TARGET", "sm_NN or opencl; the default runs on sm_70 and later"},
    Flag{"--exact-math", "exact-math", "", "Offload only what gives the same bits"},
    Flag{"--reassociate", "reassociate", "", "Let floating-point reductions run in any order"},
    Flag{"--libdevice", "libdevice", "PATH", "The GPU's math library, or \"none\""},
    Flag{"--schedule", "schedule", "FILE", schedule_flag_help},
    Flag{"--report", "report", "FILE", "At exit, write the route of each call as JSON"},
};

} // namespace perch::run
