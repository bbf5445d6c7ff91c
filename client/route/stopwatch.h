#pragma once

#include "client/guest/sync.h"
#include "client/route/model.h"

namespace perch {

/// One run of a region that is being timed.
struct Stopwatch {
  Route route = Route::original;
  double operations = 0;
  double predicted = 0; // Seconds, by the model alone. Zero if the run should teach the dispatcher nothing.
  Clock::time_point start;
  double original = 0; // The seconds that the model predicts for the original.
};

/// Adds the run to the region's times and to its experience. `setup` is the seconds that went on what later
/// calls find ready.
void stop(abi::Region& region, const Stopwatch& watch, double setup = 0) noexcept;

/// For a run whose results were dropped, so that the original runs as well. Where that keeps happening, the
/// route loses its calls.
void note_wasted(abi::Region& region, const Stopwatch& watch) noexcept;

} // namespace perch
