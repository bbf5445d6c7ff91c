// What the variables ask of a build. The wrapper turns its own options into them, for the plugin to read.
#pragma once

#include "proto/request.h"

namespace perch::cc {

struct Settings {
  CompileOptions options; // Nothing in them comes from the build machine. The CPU's level is still to be set.
  bool strict = false;
};

Result<Settings> read_settings();

} // namespace perch::cc
