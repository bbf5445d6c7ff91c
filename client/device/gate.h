// Keeps libperch out of the driver while exit takes the driver apart.
#pragma once

#include "client/guest/sync.h"
#include "client/runtime/fallback.h"

namespace perch::gpu {

/// Leave to call the driver: exit waits, for ten seconds at most, until the ticket is dropped. Null once the
/// gate has closed.
[[nodiscard]] Activity::Ticket enter_driver();

/// The same, for a minute: a compiler cannot be interrupted, and crashes if exit destroys its globals.
[[nodiscard]] Activity::Ticket enter_compiler();

/// A holder of a ticket asks between its steps, and gives up if so.
bool gate_is_closed();

/// Exit handlers run in the reverse of the order in which they were registered. So this is called again after
/// each step in which the driver may have registered its own.
void close_gate_at_exit();

/// Does that after a step in which the driver sets itself up, and fails if exit has begun.
Attempt<> stop_if_exiting();

/// That leaves a gap: a handler that the driver registers in mid-step would run before ours. The main
/// thread's thread-local destructors run before all handlers, so on that thread this installs one, which
/// closes the gate if the ticket below is held.
void watch_main_thread();
[[nodiscard]] Activity::Ticket note_driver_starting();

} // namespace perch::gpu
