#include "cli/tune/search.h"

#include "support/statistics.h"

#include <algorithm>

namespace perch::cli {
namespace {

/// One run is too noisy to show a smaller gain.
constexpr double least_step = 0.98;

} // namespace

std::optional<Choices> descend(const std::vector<Axis>& axes, const Choices& hint, const Screen& screen,
                               const std::function<bool()>& may_go_on) {
  Choices best;
  const std::optional<double> start = screen(best);
  if (!start)
    return std::nullopt;
  double best_seconds = *start;
  std::vector<Choices> seen{best};
  const auto improve = [&](const std::vector<Choices>& candidates) {
    bool moved = false;
    for (const Choices& candidate : candidates) {
      if (std::ranges::find(seen, candidate) != seen.end() || !may_go_on())
        continue;
      seen.push_back(candidate);
      if (const std::optional<double> seconds = screen(candidate);
          seconds && *seconds < least_step * best_seconds) {
        best = candidate;
        best_seconds = *seconds;
        moved = true;
      }
    }
    return moved;
  };

  improve({hint});
  for (bool moved = true; std::exchange(moved, false);)
    for (const Axis& axis : axes)
      while (improve(axis(best)))
        moved = true;
  return best;
}

Contest hold_contest(const std::function<std::optional<double>(bool tuned)>& time) {
  std::vector<double> defaults;
  std::vector<double> tuned;
  for (unsigned run = 0; run < 2 * contest_rounds; ++run) {
    // A, B, B, A: neither gains from a machine that warms up, or from always coming second.
    const bool is_tuned = run % 4 == 1 || run % 4 == 2;
    const std::optional<double> seconds = time(is_tuned);
    if (!seconds)
      return {};
    (is_tuned ? tuned : defaults).push_back(*seconds);
  }
  return {true, clearly_faster(tuned, defaults), median(defaults), median(tuned)};
}

} // namespace perch::cli
