#include "support/statistics.h"

#include <algorithm>
#include <vector>

namespace perch {

double median(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

bool clearly_faster(std::span<const double> challenger, std::span<const double> incumbent) {
  if (std::min(challenger.size(), incumbent.size()) < 5)
    return false;
  std::size_t wins = 0;
  for (const double time : challenger)
    wins += std::ranges::count_if(incumbent, [&](double other) { return time < other; });
  return 10 * wins >= 9 * challenger.size() * incumbent.size() &&
         median(challenger) <= 0.97 * median(incumbent);
}

} // namespace perch
