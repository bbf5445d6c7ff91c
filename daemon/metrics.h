// Serves the daemon's status to Prometheus. docs/service.md lists the metrics.
#pragma once

#include "proto/control.h"

#include <functional>
#include <memory>

namespace perch {

/// Takes IPV4:PORT, [IPV6]:PORT, or nothing.
Result<> check_metrics_address(const std::string& address);

/// Answers at /metrics for as long as the result lives. `status` is called on other threads.
Result<std::shared_ptr<void>> serve_metrics(const std::string& address, std::function<DaemonStatus()> status);

} // namespace perch
