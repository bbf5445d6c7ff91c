// Counts how requests end, for the status.
#pragma once

#include "proto/control.h"
#include "proto/request.h"

#include <chrono>

namespace perch {

/// With buckets from a millisecond to ten minutes.
Histogram empty_histogram();

void record(Histogram& histogram, std::chrono::nanoseconds time);

/// For each request that was not merged with another.
void count_reply(DaemonStatus& status, const CompileReply& reply);

} // namespace perch
