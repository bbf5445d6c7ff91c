#include "client/route/stopwatch.h"

#include "client/guest/shield.h"
#include "client/route/measure.h"
#include "client/runtime/region.h"
#include "client/tuning/family.h"

namespace perch {

void stop(abi::Region& region, const Stopwatch& watch, double setup) noexcept {
  const Clock::time_point end = Clock::now();
  shielded([&] {
    const double seconds = std::max(std::chrono::duration<double>(end - watch.start).count() - setup, 1e-9);
    const auto nanoseconds = static_cast<std::uint64_t>(seconds * 1e9);
    RouteTimes& times = region.times[watch.route];
    times.runs.fetch_add(1, std::memory_order_relaxed);
    times.nanoseconds.fetch_add(nanoseconds, std::memory_order_relaxed);
    for (std::uint64_t best = times.best_nanoseconds; nanoseconds < best;)
      if (times.best_nanoseconds.compare_exchange_weak(best, nanoseconds))
        break;
    region.experience->learn(watch.operations, watch.route, watch.predicted, seconds);
    if (watch.predicted > 0)
      measure_after(region, watch.route, seconds);
    if (watch.route == Route::serial || watch.route == Route::threaded)
      note_run(region, TunedRoute::cpu, seconds);
  });
}

void note_wasted(abi::Region& region, const Stopwatch& watch) noexcept {
  shielded([&] {
    const double seconds = std::chrono::duration<double>(Clock::now() - watch.start).count();
    region.experience->learn(watch.operations, watch.route, watch.predicted, seconds + watch.original);
  });
}

} // namespace perch
