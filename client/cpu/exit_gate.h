// Keeps libperch out of oneTBB once exit may have run that library's destructors.
#pragma once

#include "client/guest/sync.h"

namespace perch::cpu {

/// Leave to load or call oneTBB: exit waits, for a second at most, until the ticket is dropped. Null once the
/// gate has closed.
[[nodiscard]] Activity::Ticket enter_thread_library();

/// Exit handlers run in the reverse of the order in which they were registered, so this is called on both
/// sides of loading the library.
void close_thread_library_at_exit();

/// That leaves the moment between the library's constructors and the second call. The main thread's
/// thread-local destructors run before all handlers, so on that thread this installs one that closes the
/// gate.
void watch_main_thread();

/// If the watched main thread calls pthread_exit, the gate closes and `stop` runs. Idle workers would
/// otherwise keep the process alive for ever, and deaf to the signals that they block.
void stop_with_main_thread(void (*stop)());

} // namespace perch::cpu
