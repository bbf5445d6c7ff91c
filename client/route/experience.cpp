#include "client/route/experience.h"

#include <algorithm>
#include <cmath>

namespace perch {
namespace {

constexpr int least_exponent = 15; // Smaller calls are turned away earlier.

// A route's first trial waits until the winner has run for this many times its cost, and each later one four
// times as long again. So trials take at most an eighth of the time for each route, falling to a 2,048th.
constexpr double first_wait = 8;
constexpr std::uint8_t most_waits = 4;

// A short call shows mostly that the threads were asleep or the cache cold, so its trial is several in a row.
constexpr double short_seconds = 1e-3;
constexpr std::uint8_t short_trial_calls = 3;

// A trial that has little hope is never worth a pause that a person would notice.
constexpr double hopeless_ratio = 4;
constexpr double noticeable_seconds = 0.5;

} // namespace

Route quickest(const Times& times) {
  return std::ranges::min(all_routes, {}, [&](Route route) { return times[route]; });
}

/// Of two, the lower: a call is often slowed by chance, and never hastened.
double Experience::Record::ratio() const {
  const auto [a, b, c] = ratios;
  if (seen < 3)
    return seen == 1 ? a : std::min(a, b);
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

std::optional<Route> Experience::SizeClass::seen_on_cpu() const {
  for (const Route route : {Route::serial, Route::threaded, Route::original})
    if (routes[route].seen > 0)
      return route;
  return std::nullopt;
}

Experience::SizeClass& Experience::class_of(double operations) {
  const int index = std::ilogb(std::clamp(operations, 1.0, 0x1p100)) - least_exponent;
  return classes_[std::clamp(index, 0, static_cast<int>(classes_.size()) - 1)];
}

const Experience::SizeClass* Experience::nearest(const SizeClass& own, const auto& wanted) const {
  const SizeClass* best = nullptr;
  for (const SizeClass& other : classes_)
    if (wanted(other) && (!best || std::abs(&other - &own) <= std::abs(best - &own)))
      best = &other;
  return best;
}

// Most of what the model misses on the CPU, such as slow operations and cache misses, it misses on all three
// routes. So one that has not run borrows another's ratio. It would otherwise look good just for being
// unknown.
double Experience::correction(const SizeClass& own, Route route) const {
  if (own.routes[route].seen > 0)
    return own.routes[route].ratio();
  const auto has_route = [&](const SizeClass& other) { return other.routes[route].seen > 0; };
  if (route == Route::gpu) {
    const SizeClass* const other = nearest(own, has_route);
    return other ? other->routes[route].ratio() : 1;
  }
  const std::optional<Route> known = own.seen_on_cpu();
  if (!known) {
    const SizeClass* const other =
        nearest(own, [](const SizeClass& c) { return c.seen_on_cpu().has_value(); });
    return other ? correction(*other, route) : 1;
  }
  const SizeClass* const both =
      nearest(own, [&](const SizeClass& other) { return has_route(other) && other.routes[*known].seen > 0; });
  const double borrowed = own.routes[*known].ratio();
  if (both)
    return borrowed * both->routes[route].ratio() / both->routes[*known].ratio();
  // Where Perch's code beats the model, that is its own doing, and the original may take a hundred times as
  // long.
  return route == Route::original ? std::max(borrowed, 1.0) : borrowed;
}

Times Experience::expect(const SizeClass& own, const Times& predicted, bool gpu_is_ready) const {
  Times expected = predicted;
  for (const Route route : all_routes)
    if (predicted[route] != closed)
      expected[route] *= correction(own, route);
  if (own.routes[Route::gpu].seen > 0)
    return expected;
  expected[Route::gpu] *= required_gpu_gain;
  // One slow call, which may only have been interrupted, is no reason to start a driver.
  const bool proven = std::ranges::any_of(own.routes, [](const Record& record) { return record.seen > 1; });
  if (!gpu_is_ready && !proven && quickest(predicted) != Route::gpu)
    expected[Route::gpu] = closed;
  return expected;
}

std::optional<Route> Experience::next_trial(SizeClass& own, const Times& predicted, const Times& expected,
                                            bool gpu_is_ready) {
  const Route winner = quickest(expected);
  if (own.trial_calls > 0 && expected[own.on_trial] != closed) {
    --own.trial_calls;
    return own.on_trial;
  }
  for (const Route route : all_routes) {
    Record& record = own.routes[route];
    const double cost = expected[route];
    const std::uint8_t calls = cost < short_seconds ? short_trial_calls : 1;
    const double at_best = record.seen > 0 ? cost : std::min(cost, predicted[route]);
    const bool hopeless = at_best > hopeless_ratio * expected[winner] && cost > noticeable_seconds;
    if (route == winner || hopeless || (route == Route::gpu && !gpu_is_ready) ||
        record.waited < first_wait * (1 << 2 * record.trials) * calls * cost)
      continue;
    record.waited = 0;
    record.trials = std::min<std::uint8_t>(record.trials + 1, most_waits);
    own.on_trial = route;
    own.trial_calls = calls - 1;
    return route;
  }
  return std::nullopt;
}

Route Experience::choose(double operations, const Times& predicted, bool gpu_is_ready) {
  SizeClass& own = class_of(operations);
  if (busy_.exchange(true, std::memory_order_acquire)) {
    const std::optional<Route> latest = own.winner.load(std::memory_order_relaxed);
    return latest && predicted[*latest] != closed ? *latest : quickest(predicted);
  }
  const Times expected = expect(own, predicted, gpu_is_ready);
  const Route winner = quickest(expected);
  own.winner.store(winner, std::memory_order_relaxed);
  const Route chosen = next_trial(own, predicted, expected, gpu_is_ready).value_or(winner);
  busy_.store(false, std::memory_order_release);
  return chosen;
}

void Experience::learn(double operations, Route route, double predicted, double observed) {
  if (!(predicted > 0 && predicted < closed && observed > 0) ||
      busy_.exchange(true, std::memory_order_acquire))
    return;
  SizeClass& own = class_of(operations);
  Record& record = own.routes[route];
  // Only the winner's usual time earns trials. A run that came as a bad surprise must not pay for another.
  if (record.seen > 0 && own.winner.load(std::memory_order_relaxed) == route)
    for (Record& other : own.routes)
      other.waited += std::min(observed, predicted * record.ratio());
  record.ratios = {static_cast<float>(observed / predicted), record.ratios[0], record.ratios[1]};
  record.seen = std::min<std::uint8_t>(record.seen + 1, record.ratios.size());
  record.waited = 0;
  busy_.store(false, std::memory_order_release);
}

} // namespace perch
