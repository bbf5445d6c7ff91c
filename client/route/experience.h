// What one region's calls have shown of the model's errors, and the choice of route that follows.
//
// Calls whose operations lie between the same two powers of two are a size class. For each class and route,
// the model's time is multiplied by the middle of the last three ratios of observed to predicted time. The
// route with the least wins. Now and then a loser gets a trial, once the winner has run for many times what
// that would cost; each trial makes the wait for the next longer.
#pragma once

#include "client/route/model.h"

#include <atomic>
#include <optional>

namespace perch {

/// Any thread may call anything here, and none ever waits: one that finds another inside repeats the latest
/// choice, or drops its observation.
class Experience {
public:
  /// Some route must be open. Unless `gpu_is_ready`, the GPU is never chosen just to try it.
  Route choose(double operations, const Times& predicted, bool gpu_is_ready);

  void learn(double operations, Route route, double predicted, double observed);

private:
  struct Record {
    std::array<float, 3> ratios{}; // The latest first.
    double waited = 0;             // Seconds spent on the winner since this route ran.
    std::uint8_t seen = 0;         // How many ratios there are.
    std::uint8_t trials = 0;
    double ratio() const;
  };

  struct SizeClass {
    ByRoute<Record> routes{};
    std::uint8_t trial_calls = 0; // Those that are left.
    Route on_trial = Route::original;
    std::atomic<std::optional<Route>> winner;
    std::optional<Route> seen_on_cpu() const;
  };

  const SizeClass* nearest(const SizeClass& own, const auto& wanted) const;
  double correction(const SizeClass& own, Route route) const;
  Times expect(const SizeClass& own, const Times& predicted, bool gpu_is_ready) const;
  static std::optional<Route> next_trial(SizeClass& own, const Times& predicted, const Times& expected,
                                         bool gpu_is_ready);
  SizeClass& class_of(double operations);

  std::atomic<bool> busy_ = false;
  std::array<SizeClass, 32> classes_{};
};

/// The open route with the least time. Of equals, the plainest.
Route quickest(const Times& times);

} // namespace perch
