// Waiting for other processes, in a way that Ctrl-C and the time budget can end.
#pragma once

#include "support/descriptor.h"
#include "support/process.h"

namespace perch::cli {

using Time = std::chrono::steady_clock::time_point;
using Seconds = std::chrono::duration<double>;

/// From now on SIGINT, SIGTERM and SIGHUP only end the waits below, and SIGPIPE is ignored.
void catch_interruptions();

/// The signal that came, or 0.
int interruption();

/// False if the deadline or an interruption came first.
bool wait_until_readable(const Descriptor& descriptor, Time deadline);

/// This process's standard input, from its start for each run. It is read only as fast as a program takes it,
/// so one that never ends, or never comes, holds up only a program that wants it. A terminal counts as empty.
struct Replay {
  Replay();
  std::string recorded;
  bool ended;
};

/// Its standard output is discarded, and Finished::errors is the end of its standard error. Whatever it
/// starts ends with it.
Result<Finished> run_with_replay(const Command& command, Replay& input, Time deadline);

} // namespace perch::cli
