// Finds a daemon, and starts the cache directory's own if need be. Only perch-courier links this.
#pragma once

#include "client/courier/courier.h"

namespace perch {

enum class IfAbsent { start, give_up };

/// A connected socket. No descriptor if the directory has no daemon and none was to be started. A server
/// that the address names, as unix:PATH, is never started, and it is a failure if it is not there.
Result<Descriptor> dial(const DaemonAddress& daemon, IfAbsent if_absent);

} // namespace perch
