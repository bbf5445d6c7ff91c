#include "daemon/service/housekeeper.h"

#include "support/text.h"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <utility>

namespace perch {
namespace {

using namespace std::chrono_literals;

constexpr auto rest = 250ms;
constexpr auto pause_between_steps = 2ms; // A mutex is not fair, and a store may be waiting for it.

void keep_house(const std::stop_token& stop, CacheWriter& cache) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  std::string last_error;
  while (!stop.stop_requested()) {
    const Result<Maintenance> done = cache.maintain();
    if (!done && std::exchange(last_error, done.error()) != done.error())
      spdlog::error("{}", one_line(done.error()));
    if (done)
      for (const std::string& event : done->events)
        spdlog::info("{}", one_line(event));
    never.wait_for(lock, stop, done && done->unfinished ? pause_between_steps : rest, [] { return false; });
  }
}

} // namespace

Housekeeper::Housekeeper(CacheWriter& cache)
    : thread_([&cache](const std::stop_token& stop) { keep_house(stop, cache); }) {}

} // namespace perch
