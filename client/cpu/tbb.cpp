// When several workers are wanted at once, oneTBB has each new one start the next, and ends the process if
// that fails. So each worker has an arena of its own, and `start` brings them up one by one, on a thread that
// can catch the failure.
#include "client/cpu/tbb.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <shared_mutex>

namespace perch::cpu {
namespace {

/// Never destroyed: a call may come while the process exits.
struct Workers {
  std::deque<tbb::task_arena> arenas;
  std::shared_mutex starting;
};
Workers* workers = nullptr;

std::uint32_t start(std::uint32_t most_workers) {
  // Asking for more than the host allows would make oneTBB print a warning.
  const std::size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(most_workers, allowed - 1));
  workers = new Workers;
  // Keeps each worker busy, so that the next arena needs another.
  const std::lock_guard hold(workers->starting);
  for (std::uint32_t i = 0; i < count; ++i)
    workers->arenas.emplace_back(1, 0).enqueue([] { const std::shared_lock wait(workers->starting); });
  return count;
}

void enqueue(std::uint32_t worker, void (*task)(void*, std::uint32_t), void* context) {
  workers->arenas[worker - 1].enqueue([=] { task(context, worker); });
}

void stop() {
  if (workers)
    workers->arenas.clear();
}

} // namespace

extern "C" [[gnu::visibility("default")]] const ThreadLibrary perch_threads{start, enqueue, stop};

} // namespace perch::cpu
