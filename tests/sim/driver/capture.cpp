#include "tests/sim/driver/capture.h"

#include "tests/sim/driver/call.h"

#include <algorithm>
#include <utility>

namespace perch::sim {
namespace {

thread_local CaptureMode thread_mode = CaptureMode::global;

CaptureMode checked_mode(int mode) {
  if (mode < 0 || mode > static_cast<int>(CaptureMode::relaxed))
    violate(Status::invalid_value, concat("unknown capture mode ", mode));
  return static_cast<CaptureMode>(mode);
}

Capture* capture_of_blocking_stream(Driver& driver) {
  for (const auto& [stream, point] : driver.context.captures)
    if (find_stream(driver, stream)->is_blocking)
      return point.capture.get();
  return nullptr;
}

/// Whether all that other streams added comes before the end of the stream that began the capture.
bool is_joined(const CapturePoint& end) {
  const Graph& graph = end.capture->graph;
  std::vector<bool> is_reached(graph.size());
  for (const size_t node : end.nodes)
    is_reached[node] = true;
  for (size_t i = graph.size(); i-- != 0;) {
    if (!is_reached[i])
      return false;
    for (const size_t earlier : graph[i].dependencies)
      is_reached[earlier] = true;
  }
  return true;
}

void end_capture(Driver& driver, Handle stream) {
  auto& captures = driver.context.captures;
  const auto found = captures.find(stream);
  if (found == captures.end())
    return;
  const std::shared_ptr<Capture> capture = found->second.capture;
  capture->has_ended = true;
  std::erase_if(captures, [&](const auto& entry) { return entry.second.capture == capture; });
}

} // namespace

void spoil(Capture& capture, Status status, const std::string& message) {
  capture.is_invalid = true;
  violate(status, message);
}

CapturePoint* capture_point(Driver& driver, Handle stream) {
  if (find_stream(driver, stream) == driver.context.queues.default_stream())
    if (Capture* capture = capture_of_blocking_stream(driver))
      spoil(*capture, Status::stream_capture_implicit,
            "the default stream is used while a blocking stream is capturing");
  const auto found = driver.context.captures.find(stream);
  if (found == driver.context.captures.end())
    return nullptr;
  if (found->second.capture->is_invalid)
    refuse(Status::stream_capture_invalidated);
  return &found->second;
}

void submit(Driver& driver, Handle stream, Operation operation) {
  CapturePoint* point = capture_point(driver, stream);
  Work work = operation.prepare();
  if (!point) {
    driver.context.queues.enqueue(find_stream(driver, stream), std::move(work));
    return;
  }
  Graph& graph = point->capture->graph;
  graph.push_back({driver.new_handle(), std::move(operation), std::exchange(point->nodes, {graph.size()})});
}

void join_capture(Driver& driver, Handle stream, const CapturePoint& event) {
  if (event.capture->has_ended)
    violate(Status::invalid_value, "the event was last recorded in a capture that has ended");
  if (find_stream(driver, stream) == driver.context.queues.default_stream())
    spoil(*event.capture, Status::stream_capture_implicit, "the default stream cannot join a capture");
  CapturePoint& point =
      driver.context.captures.try_emplace(stream, CapturePoint{event.capture}).first->second;
  if (point.capture != event.capture)
    spoil(*point.capture, Status::stream_capture_merge, "the event belongs to another capture");
  for (const size_t node : event.nodes)
    if (std::ranges::find(point.nodes, node) == point.nodes.end())
      point.nodes.push_back(node);
}

void check_unsafe_call(Driver& driver) {
  if (thread_mode == CaptureMode::relaxed)
    return;
  for (const auto& [stream, point] : driver.context.captures) {
    Capture& capture = *point.capture;
    if (capture.thread == std::this_thread::get_id()
            ? capture.mode != CaptureMode::relaxed
            : capture.mode == CaptureMode::global && thread_mode == CaptureMode::global)
      spoil(capture, Status::stream_capture_unsupported,
            "the mode of a capture in progress forbids this call");
  }
}

void check_not_capturing(Driver& driver, Handle stream) {
  if (const CapturePoint* point = capture_point(driver, stream))
    spoil(*point->capture, Status::stream_capture_unsupported, "the stream is capturing");
}

Status cuStreamBeginCapture_v2(Handle stream, int mode) {
  return call(__func__, acquisition, [&](Driver& driver) {
    if (find_stream(driver, stream) == driver.context.queues.default_stream())
      violate(Status::stream_capture_unsupported, "the default stream cannot capture");
    if (driver.context.captures.contains(stream))
      violate(Status::illegal_state, "the stream is already capturing");
    Capture capture{stream, checked_mode(mode), std::this_thread::get_id()};
    driver.context.captures[stream] = {std::make_shared<Capture>(std::move(capture))};
  });
}

Status cuStreamEndCapture(Handle stream, Handle* graph) {
  if (graph)
    *graph = 0;
  const auto body = [&](Driver& driver) {
    non_null(graph);
    find_stream(driver, stream);
    const auto found = driver.context.captures.find(stream);
    if (found == driver.context.captures.end())
      violate(Status::illegal_state, "the stream is not capturing");
    const CapturePoint end = found->second;
    Capture& capture = *end.capture;
    if (capture.origin != stream)
      spoil(capture, Status::stream_capture_unmatched, "the capture began in another stream");
    if (capture.mode != CaptureMode::relaxed && capture.thread != std::this_thread::get_id())
      spoil(capture, Status::stream_capture_wrong_thread, "the capture began in another thread");
    end_capture(driver, stream);
    if (capture.is_invalid)
      refuse(Status::stream_capture_invalidated);
    if (!is_joined(end))
      violate(Status::stream_capture_unjoined, "a stream that joined the capture was not waited for");
    *graph = driver.new_handle();
    driver.context.graphs[*graph] = std::move(capture.graph);
  };
  // An injected failure looks like a capture that something invalidated, and such a capture ends too.
  return call(__func__, {Needs::context, Status::stream_capture_invalidated}, body,
              [&](Driver& driver) { end_capture(driver, stream); });
}

Status cuStreamIsCapturing(Handle stream, int* status) {
  return call(__func__, context_query, [&](Driver& driver) {
    if (find_stream(driver, stream) == driver.context.queues.default_stream() &&
        capture_of_blocking_stream(driver))
      refuse(Status::stream_capture_implicit);
    const auto found = driver.context.captures.find(stream);
    *non_null(status) = found == driver.context.captures.end() ? 0 : 1 + found->second.capture->is_invalid;
  });
}

Status cuThreadExchangeStreamCaptureMode(int* mode) {
  return call(__func__, device_query, [&](Driver&) {
    *mode = static_cast<int>(std::exchange(thread_mode, checked_mode(*non_null(mode))));
  });
}

} // namespace perch::sim
