// The options of perch.h, and the variables behind them.
#pragma once

#include "client/courier/courier.h"
#include "client/runtime/region.h"

#include <map>

namespace perch {

struct Settings {
  DaemonAddress daemon;
  CompileOptions compile;
  Policy policy;
  std::string report_file; // Absolute, or empty.
  bool disabled = false;
};

using Options = std::map<std::string, std::string, std::less<>>;

Result<> check_option(std::string_view name, const std::string& value);

/// The defaults, then the environment, then `options`. Relative paths start at the present directory.
Result<Settings> read_settings(const Options& options);

} // namespace perch
