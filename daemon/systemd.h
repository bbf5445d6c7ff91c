// What perchd takes from a service manager, and tells it. Without one, these do nothing.
#pragma once

#include "support/descriptor.h"

#include <chrono>
#include <vector>

namespace perch::systemd {

/// The Unix sockets that were opened for this process. Call it before any thread starts.
Result<std::vector<Descriptor>> take_listeners();

void notify_ready();

/// Asks not to be killed for that long.
void notify_stopping(std::chrono::milliseconds time);

/// Says that the main loop is turning, for WatchdogSec.
void notify_alive();

} // namespace perch::systemd
