#pragma once

#include "daemon/config/setting.h"

#include <span>

namespace perch::config {

enum class Purpose {
  serve,
  serve_on_demand, // A courier started the daemon, and reads its stderr until it listens.
  check,           // Only say whether the settings are good.
  answered,        // The command line asked for text, such as --help, which has been printed.
};

/// Assigns the file's values, then the environment's, then the command line's. `file` is set to the path of
/// the first.
Result<Purpose> apply_sources(int argc, char** argv, std::span<const Setting> settings, std::string& file);

} // namespace perch::config
