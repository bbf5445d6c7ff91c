// Stream capture, as the calls that enqueue or wait see it.
#pragma once

#include "tests/sim/driver/state.h"

namespace perch::sim {

/// Enqueues the operation, or adds it to the graph that the stream is capturing.
void submit(Driver& driver, Handle stream, Operation operation);

/// Null unless the stream is capturing.
CapturePoint* capture_point(Driver& driver, Handle stream);

/// Makes a stream's later work follow an event that was recorded during a capture.
void join_capture(Driver& driver, Handle stream, const CapturePoint& event);

/// Reports a violation that also invalidates the capture.
[[noreturn]] void spoil(Capture& capture, Status status, const std::string& message);

/// For a call that no capture records, such as an allocation or a wait. The capture modes decide.
void check_unsafe_call(Driver& driver);

/// For a call that needs the stream's work to run.
void check_not_capturing(Driver& driver, Handle stream);

} // namespace perch::sim
