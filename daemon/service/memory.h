// Left to itself, glibc keeps for good whatever a burst of requests, or one large module, made it take.
#pragma once

namespace perch {

/// Must come before any thread starts.
void configure_heap();

/// Gives the heap's free pages back to the system.
void trim_heap();

} // namespace perch
