// Streams. Work runs as late as the driver's documents allow: when the host waits for it, or for work after
// it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace perch::sim {

struct Stream;

/// The point in a stream after its first `position` pieces of work.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;
};

struct Work {
  std::function<void()> run;
  std::span<uint8_t> host_output;
  std::vector<Mark> after; ///< In other streams.
};

struct Stream {
  bool is_blocking = true; ///< Ordered with the default stream.
  std::deque<Work> pending;
  uint64_t finished = 0;
  bool was_polled = false;
};

class Queues {
public:
  const std::shared_ptr<Stream>& default_stream() const { return streams.front(); }
  std::shared_ptr<Stream> create(bool is_blocking);
  Mark enqueue(const std::shared_ptr<Stream>& stream, Work work);
  void finish_all();
  bool will_write(const void* host, size_t size) const;
  /// Drops all work, and poisons the host memory that it was to fill.
  void abandon();

private:
  std::vector<std::shared_ptr<Stream>> streams{std::make_shared<Stream>()};
};

void finish(const Mark& mark);

/// The first poll of unfinished work says no. The next one finishes it, so that a polling loop ends.
bool poll(const Mark& mark);

} // namespace perch::sim
