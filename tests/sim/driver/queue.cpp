#include "tests/sim/driver/queue.h"

#include "tests/sim/core/fault.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace perch::sim {
namespace {

Mark end_of(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->finished + stream->pending.size()};
}

void follow(Stream::Pending& waiter, const Mark& mark) {
  const Stream& stream = *mark.stream;
  if (mark.position <= stream.finished)
    return;
  const auto raise = [&](uint64_t id, uint64_t position) {
    waiter.follows[id] = std::max(waiter.follows[id], position);
  };
  raise(stream.id, mark.position);
  for (const auto& [id, position] : stream.pending[mark.position - stream.finished - 1].follows)
    raise(id, position);
}

} // namespace

bool Rows::meets(const Rows& other) const {
  if (width == 0 || other.width == 0 || address >= other.address + other.extent() ||
      other.address >= address + extent())
    return false;
  for (uint64_t ours = 0, theirs = 0; ours < height && theirs < other.height;) {
    if (row(ours) + width <= other.row(theirs))
      ++ours;
    else if (other.row(theirs) + other.width <= row(ours))
      ++theirs;
    else
      return true;
  }
  return false;
}

std::shared_ptr<Stream> Queues::create(bool is_blocking) {
  // A destroyed stream stays until its work has run, and has been compared with the work beside it.
  const auto is_gone = [](const auto& stream) {
    return stream.use_count() == 1 && stream->pending.empty() && stream->traces.empty();
  };
  streams.erase(std::remove_if(streams.begin() + 1, streams.end(), is_gone), streams.end());
  return streams.emplace_back(std::make_shared<Stream>(Stream{++clock, is_blocking}));
}

Mark Queues::enqueue(const std::shared_ptr<Stream>& stream, Work work) {
  for (const auto& other : streams)
    if (other != stream && !other->pending.empty() && stream->is_blocking && other->is_blocking &&
        (stream == default_stream() || other == default_stream()))
      work.after.push_back(end_of(other));
  Stream::Pending next{std::move(work), ++clock};
  follow(next, end_of(stream));
  for (const Mark& earlier : next.work.after)
    follow(next, earlier);
  stream->pending.push_back(std::move(next));
  return end_of(stream);
}

void Queues::compare(Stream::Trace& first, Stream::Trace& second) const {
  if (const auto address = first.footprint.conflict_with(second.footprint)) {
    const Buffer* buffer = memory->nearest(*address);
    violate(Status::launch_failed,
            concat("race between streams or graph nodes: ", first.name, " and ", second.name, " touch ",
                   buffer ? buffer->describe(*address) : "host memory at " + hex(*address),
                   ", one of them writes, and nothing orders them"));
  }
  for (const auto& [copy, kernel] : {std::pair(&first, &second), std::pair(&second, &first)})
    if (copy->pinned_bytes != 0 && kernel->kind == Work::Kind::kernel) {
      ++totals->overlapped_copies;
      totals->overlapped_copy_bytes += std::exchange(copy->pinned_bytes, 0);
    }
}

void Queues::run_first(Stream& stream) {
  auto& [work, enqueued_at, follows] = stream.pending.front();
  const auto is_busy = [&](const auto& other) {
    return other.get() != &stream && !(other->pending.empty() && other->traces.empty());
  };
  if (work.kind == Work::Kind::marker || std::ranges::none_of(streams, is_busy)) {
    if (work.run)
      work.run(nullptr);
    return;
  }
  Stream::Trace trace{work.kind, work.name, work.pinned_bytes, stream.finished + 1, ++clock};
  work.run(&trace.footprint);
  for (const auto& other : streams | std::views::filter(is_busy))
    for (Stream::Trace& earlier : other->traces | std::views::reverse) {
      if (earlier.finished_at < enqueued_at || earlier.position <= follows[other->id])
        break;
      compare(earlier, trace);
    }
  stream.traces.push_back(std::move(trace));
}

void Queues::drop_old_traces() {
  for (const auto& stream : streams) {
    const auto is_needed = [&](const Stream::Trace& trace) {
      return std::ranges::any_of(streams, [&](const auto& other) {
        if (other == stream || other->pending.empty())
          return false;
        const Stream::Pending& next = other->pending.front();
        const auto awaited = next.follows.find(stream->id);
        return next.enqueued_at < trace.finished_at &&
               (awaited == next.follows.end() || awaited->second < trace.position);
      });
    };
    while (!stream->traces.empty() && !is_needed(stream->traces.front()))
      stream->traces.pop_front();
  }
}

void Queues::finish(const Mark& mark) {
  Stream& stream = *mark.stream;
  while (stream.finished < mark.position) {
    for (const Mark& earlier : stream.pending.front().work.after)
      finish(earlier);
    run_first(stream);
    stream.pending.pop_front();
    ++stream.finished;
    stream.was_polled = false;
    drop_old_traces();
  }
}

void Queues::finish_all() {
  // Newest first, since streams have no order and the order of creation is the one that hides a missing wait.
  for (size_t i = streams.size(); i-- != 0;)
    finish(end_of(streams[i]));
}

bool Queues::poll(const Mark& mark) {
  if (mark.stream->finished < mark.position && !std::exchange(mark.stream->was_polled, true))
    return false;
  finish(mark);
  return true;
}

bool Queues::will_write(const Rows& host) const {
  for (const auto& stream : streams)
    for (const Stream::Pending& pending : stream->pending)
      if (pending.work.host_output.meets(host))
        return true;
  return false;
}

void Queues::abandon() {
  for (const auto& stream : streams) {
    for (const Stream::Pending& pending : stream->pending) {
      const Rows& output = pending.work.host_output;
      for (uint64_t y = 0; y < output.height; ++y)
        std::fill_n(output.host_row(y), output.width, poison);
    }
    stream->finished += stream->pending.size();
    stream->pending.clear();
    stream->traces.clear();
  }
}

} // namespace perch::sim
