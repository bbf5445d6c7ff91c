// Streams and events.
#include "tests/sim/driver/call.h"
#include "tests/sim/driver/capture.h"

namespace perch::sim {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned stream_non_blocking = 1;
constexpr unsigned event_blocking_sync = 1;
constexpr unsigned event_disable_timing = 2;

Event& find_event(Driver& driver, Handle event) {
  return look_up(driver.context.events, event, "event");
}

void check_wait(Driver& driver, Handle stream) {
  check_not_capturing(driver, stream);
  check_unsafe_call(driver);
}

/// Through empty work, since the default stream also waits for the blocking ones.
Mark end_of(Driver& driver, Handle stream) {
  return driver.context.queues.enqueue(find_stream(driver, stream), {});
}

void check_not_captured(const Event& event) {
  if (event.captured)
    spoil(*event.captured->capture, Status::captured_event, "the event was last recorded in a capture");
}

/// For the host to wait for.
const std::optional<Mark>& mark_of(Driver& driver, Handle handle) {
  const Event& event = find_event(driver, handle);
  check_not_captured(event);
  check_unsafe_call(driver);
  return event.mark;
}

Clock::time_point time_of(const Event& event) {
  check_not_captured(event);
  if (!event.mark || !event.is_timed)
    violate(Status::invalid_handle,
            event.mark ? "the event has timing disabled" : "the event was never recorded");
  if (event.mark->stream->finished < event.mark->position)
    refuse(Status::not_ready);
  return *event.time;
}

Status elapsed_time(const char* name, float* milliseconds, Handle start, Handle end) {
  return call(name, context_query, [&](Driver& driver) {
    const Clock::duration elapsed = time_of(find_event(driver, end)) - time_of(find_event(driver, start));
    *non_null(milliseconds) = std::chrono::duration<float, std::milli>(elapsed).count();
  });
}

} // namespace

Status cuStreamCreate(Handle* stream, unsigned flags) {
  return call(__func__, acquisition, [&](Driver& driver) {
    if (flags > stream_non_blocking)
      violate(Status::invalid_value, "unknown flags " + hex(flags));
    *non_null(stream) = driver.new_handle();
    driver.context.streams[*stream] = driver.context.queues.create(flags != stream_non_blocking);
  });
}

Status cuStreamDestroy_v2(Handle stream) {
  return call(__func__, release, [&](Driver& driver) {
    look_up(driver.context.streams, stream, "stream");
    check_not_capturing(driver, stream);
    driver.context.streams.erase(stream);
  });
}

Status cuStreamSynchronize(Handle stream) {
  return call(__func__, device_work, [&](Driver& driver) {
    check_wait(driver, stream);
    driver.context.queues.finish(end_of(driver, stream));
  });
}

Status cuStreamQuery(Handle stream) {
  return call(__func__, device_work, [&](Driver& driver) {
    check_wait(driver, stream);
    if (!find_stream(driver, stream)->pending.empty() && !driver.context.queues.poll(end_of(driver, stream)))
      refuse(Status::not_ready);
  });
}

Status cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return call(__func__, device_work, [&](Driver& driver) {
    if (flags != 0)
      violate(Status::invalid_value, "unknown flags " + hex(flags));
    const CapturePoint* point = capture_point(driver, stream);
    const Event& awaited = find_event(driver, event);
    if (awaited.captured)
      join_capture(driver, stream, *awaited.captured);
    else if (awaited.mark && point)
      spoil(*point->capture, Status::stream_capture_isolation, "the event was recorded outside the capture");
    else if (awaited.mark)
      driver.context.queues.enqueue(find_stream(driver, stream), {.after = {*awaited.mark}});
  });
}

Status cuEventCreate(Handle* event, unsigned flags) {
  return call(__func__, acquisition, [&](Driver& driver) {
    if (flags > (event_blocking_sync | event_disable_timing))
      violate(Status::invalid_value, "unknown flags " + hex(flags));
    *non_null(event) = driver.new_handle();
    driver.context.events[*event] = {.is_timed = (flags & event_disable_timing) == 0};
  });
}

Status cuEventDestroy_v2(Handle event) {
  return call(__func__, release, [&](Driver& driver) {
    find_event(driver, event);
    driver.context.events.erase(event);
  });
}

Status cuEventRecord(Handle event, Handle stream) {
  return call(__func__, device_work, [&](Driver& driver) {
    Event& recorded = find_event(driver, event);
    if (const CapturePoint* point = capture_point(driver, stream)) {
      recorded = {.is_timed = recorded.is_timed, .captured = *point};
      return;
    }
    const auto time = std::make_shared<Clock::time_point>();
    const Work stamp{.run = [time](Footprint*) { *time = Clock::now(); }};
    recorded = {recorded.is_timed, driver.context.queues.enqueue(find_stream(driver, stream), stamp), time};
  });
}

Status cuEventSynchronize(Handle event) {
  return call(__func__, device_work, [&](Driver& driver) {
    if (const auto& mark = mark_of(driver, event))
      driver.context.queues.finish(*mark);
  });
}

Status cuEventQuery(Handle event) {
  return call(__func__, device_work, [&](Driver& driver) {
    if (const auto& mark = mark_of(driver, event); mark && !driver.context.queues.poll(*mark))
      refuse(Status::not_ready);
  });
}

Status cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return elapsed_time(__func__, milliseconds, start, end);
}

Status cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle end) {
  return elapsed_time(__func__, milliseconds, start, end);
}

} // namespace perch::sim
