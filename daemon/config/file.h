#pragma once

#include "daemon/config/setting.h"

#include <span>

namespace perch::config {

/// $XDG_CONFIG_HOME/perch/perchd.toml, or the same under ~/.config. Empty if there is no such file.
std::string default_file();

/// Assigns every key of a TOML file. An error starts with the file's path and the line.
Result<> apply_file(const std::string& path, std::span<const Setting> settings);

} // namespace perch::config
