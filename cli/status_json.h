#pragma once

#include "proto/control.h"

#include <optional>

namespace perch::cli {

/// Hits of either kind, as a fraction of all that clients have asked for. No value before they have asked.
std::optional<double> hit_rate(const DaemonStatus& status);

/// The members have the names of DaemonStatus's.
std::string status_json(const ControlReply& reply);

} // namespace perch::cli
