#pragma once

#include "proto/fleet_status.h"

namespace perch::cli {

/// The rows of `perch status` about other machines. There are none for a daemon that works alone.
std::vector<std::vector<std::string>> fleet_rows(const FleetStatus& fleet);

} // namespace perch::cli
