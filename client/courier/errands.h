// What perch-courier can be asked to do. Every problem is in the reply.
#pragma once

#include "client/courier/courier.h"
#include "proto/cache_change.h"
#include "proto/tuning.h"

namespace perch {

/// Gives up the wait, but not the compile, once the daemon has the request and `is_wanted` says no.
CompileReply deliver(const DaemonAddress& daemon, const CompileRequest& request, bool (*is_wanted)());
TuningReply deliver(const DaemonAddress& daemon, const TuningChange& change);
ControlReply fetch_status(const DaemonAddress& daemon);

/// Returns once the daemon's process has ended.
ControlReply stop_daemon(const DaemonAddress& daemon);
ControlReply clear_cache(const DaemonAddress& daemon);
CacheChange import_records(const DaemonAddress& daemon, const ImportCall& records);
CacheChange repair_cache(const DaemonAddress& daemon);

} // namespace perch
