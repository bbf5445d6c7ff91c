#pragma once

#include "tests/sim/core/memory.h"
#include "tests/sim/core/totals.h"
#include "tests/sim/driver/api.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/queue.h"
#include "tests/sim/ptx/program.h"

#include <chrono>
#include <map>
#include <optional>

namespace perch::sim {

struct Kernel {
  const Program* program;
  const Function* function;
  uint64_t most_dynamic_shared_bytes;
};

struct Event {
  bool is_timed;
  std::optional<Mark> mark; ///< Once recorded.
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
  std::optional<CapturePoint> captured; ///< In place of the mark, if it was last recorded in a capture.
};

/// What the primary context owns, all of which goes with its last release.
struct Context {
  Queues queues;
  Status sticky_error = Status::success;
  std::map<Handle, std::shared_ptr<Stream>> streams;
  std::map<Handle, Event> events;
  std::map<Handle, std::unique_ptr<Program>> modules;
  std::map<Handle, Kernel> kernels;
  std::map<Address, std::vector<uint8_t>> pinned;
  std::map<Handle, Graph> graphs;
  std::map<Handle, Executable> executables;
  std::map<Handle, CapturePoint> captures; ///< By stream.
};

constexpr Handle primary_context = 0x100;

/// Everything here is guarded by the lock that `call` takes.
struct Driver {
  DeviceMemory memory;
  Totals totals;
  Context context{{memory, totals}};
  unsigned retains = 0;
  Handle last_handle = primary_context;

  Handle new_handle() { return last_handle += 0x10; }
};

/// The calling thread's contexts. The last is current.
std::vector<Handle>& context_stack();

template <typename Object>
Object& look_up(std::map<Handle, Object>& objects, Handle handle, std::string_view kind) {
  const auto found = objects.find(handle);
  if (found == objects.end())
    violate(Status::invalid_handle, concat(hex(handle), " is not a live ", kind));
  return found->second;
}

inline const std::shared_ptr<Stream>& find_stream(Driver& driver, Handle handle) {
  constexpr Handle legacy_stream = 1;
  return handle <= legacy_stream ? driver.context.queues.default_stream()
                                 : look_up(driver.context.streams, handle, "stream");
}

template <typename T>
T* non_null(T* pointer) {
  if (!pointer)
    violate(Status::invalid_value, "a required pointer is null");
  return pointer;
}

inline void check_device(int device) {
  if (device != 0)
    violate(Status::invalid_device, concat("there is no device ", device));
}

} // namespace perch::sim
