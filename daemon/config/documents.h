#pragma once

#include "cli/manual/command.h"
#include "daemon/config/setting.h"

#include <span>

namespace perch::config {

/// perchd(1) from its command line, and perchd.toml(5) from its settings.
Result<> write_man_pages(manual::Command parsed, std::span<const Setting> settings,
                         const std::string& folder);

} // namespace perch::config
