#pragma once

#include "proto/request.h"

#include <string>

namespace perch::compiler {

/// Paths. An empty one means that the tool is missing.
struct Tools {
  std::string libdevice;
  std::string ptxas;
  std::string linker;
};

/// What to compile for, and with what.
struct Target {
  CompileOptions options;
  Tools tools;
};

} // namespace perch::compiler
