// Streams. Work runs as late as the driver's documents allow: when the host waits for it, or for work after
// it. So whatever has finished is ordered before all that is enqueued later, and two pieces of work are
// unordered only if they were pending together and neither waits for the other.
#pragma once

#include "tests/sim/core/footprint.h"
#include "tests/sim/core/memory.h"
#include "tests/sim/core/totals.h"

#include <deque>
#include <functional>
#include <map>
#include <vector>

namespace perch::sim {

struct Stream;

/// The point in a stream after its first `position` pieces of work.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;
};

/// The bytes on one side of a copy.
struct Rows {
  uint64_t address = 0;
  uint64_t width = 0;
  uint64_t height = 1;
  uint64_t pitch = 0;

  uint64_t row(uint64_t y) const { return address + y * pitch; }
  uint64_t extent() const { return (height - 1) * pitch + width; }
  uint8_t* host_row(uint64_t y) const { return reinterpret_cast<uint8_t*>(row(y)); }
  bool meets(const Rows& other) const;
};

struct Work {
  enum class Kind : uint8_t { marker, kernel, copy, fill };

  Kind kind = Kind::marker;
  std::string name;
  /// Notes what it touches in the footprint, if it is given one.
  std::function<void(Footprint*)> run;
  Rows host_output;
  uint64_t pinned_bytes = 0; ///< What a copy engine could move while a kernel runs.
  std::vector<Mark> after;   ///< In other streams.
};

struct Stream {
  struct Pending {
    Work work;
    uint64_t enqueued_at;
    std::map<uint64_t, uint64_t> follows; ///< By stream's id, the last position that it waits for.
  };

  /// Finished work, kept while work that was pending beside it has yet to run.
  struct Trace {
    Work::Kind kind;
    std::string name;
    uint64_t pinned_bytes; ///< Zero once it has counted as overlapped.
    uint64_t position;
    uint64_t finished_at;
    Footprint footprint;
  };

  uint64_t id = 0;
  bool is_blocking = true; ///< Ordered with the default stream.
  std::deque<Pending> pending;
  std::deque<Trace> traces;
  uint64_t finished = 0;
  bool was_polled = false;
};

class Queues {
public:
  Queues(const DeviceMemory& memory, Totals& totals) : memory(&memory), totals(&totals) {}

  const std::shared_ptr<Stream>& default_stream() const { return streams.front(); }
  std::shared_ptr<Stream> create(bool is_blocking);
  Mark enqueue(const std::shared_ptr<Stream>& stream, Work work);
  void finish(const Mark& mark);
  void finish_all();
  /// The first poll of unfinished work says no. The next one finishes it, so that a polling loop ends.
  bool poll(const Mark& mark);
  bool will_write(const Rows& host) const;
  /// Drops all work, and poisons the host memory that it was to fill.
  void abandon();

private:
  void run_first(Stream& stream);
  void compare(Stream::Trace& first, Stream::Trace& second) const;
  void drop_old_traces();

  const DeviceMemory* memory;
  Totals* totals;
  std::vector<std::shared_ptr<Stream>> streams{std::make_shared<Stream>()};
  uint64_t clock = 0;
};

} // namespace perch::sim
