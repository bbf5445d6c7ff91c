#include "tests/sim/driver/queue.h"

#include "tests/sim/core/memory.h"

#include <algorithm>
#include <utility>

namespace perch::sim {
namespace {

Mark end_of(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->finished + stream->pending.size()};
}

} // namespace

std::shared_ptr<Stream> Queues::create(bool is_blocking) {
  // A destroyed stream stays until its work has run.
  streams.erase(
      std::remove_if(streams.begin() + 1, streams.end(),
                     [](const auto& stream) { return stream.use_count() == 1 && stream->pending.empty(); }),
      streams.end());
  return streams.emplace_back(std::make_shared<Stream>(Stream{is_blocking}));
}

Mark Queues::enqueue(const std::shared_ptr<Stream>& stream, Work work) {
  for (const auto& other : streams)
    if (other != stream && !other->pending.empty() && stream->is_blocking && other->is_blocking &&
        (stream == default_stream() || other == default_stream()))
      work.after.push_back(end_of(other));
  stream->pending.push_back(std::move(work));
  return end_of(stream);
}

void Queues::finish_all() {
  // Newest first, since streams have no order and the order of creation is the one that hides a missing wait.
  for (size_t i = streams.size(); i-- != 0;)
    finish(end_of(streams[i]));
}

bool Queues::will_write(const void* host, size_t size) const {
  const auto start = reinterpret_cast<uintptr_t>(host);
  for (const auto& stream : streams)
    for (const Work& work : stream->pending) {
      const auto output = reinterpret_cast<uintptr_t>(work.host_output.data());
      if (output < start + size && start < output + work.host_output.size())
        return true;
    }
  return false;
}

void Queues::abandon() {
  for (const auto& stream : streams) {
    for (const Work& work : stream->pending)
      std::ranges::fill(work.host_output, poison);
    stream->finished += stream->pending.size();
    stream->pending.clear();
  }
}

void finish(const Mark& mark) {
  Stream& stream = *mark.stream;
  while (stream.finished < mark.position) {
    const Work& work = stream.pending.front();
    for (const Mark& earlier : work.after)
      finish(earlier);
    if (work.run)
      work.run();
    stream.pending.pop_front();
    ++stream.finished;
    stream.was_polled = false;
  }
}

bool poll(const Mark& mark) {
  if (mark.stream->finished < mark.position && !std::exchange(mark.stream->was_polled, true))
    return false;
  finish(mark);
  return true;
}

} // namespace perch::sim
