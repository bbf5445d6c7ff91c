#include "client/tuning/hot.h"

#include "support/statistics.h"

#include <algorithm>

namespace perch {

bool count_call(Recent& recent, const Parameters& parameters, double seconds, Heat enough) {
  if (recent.hot_count == recent.hot.size() || std::ranges::find(recent.hot, parameters) != recent.hot.end())
    return false;
  auto& entries = recent.entries;
  auto* const found =
      std::ranges::find(entries.begin(), entries.end() - 1, parameters, &Recent::Entry::parameters);
  if (found->parameters != parameters)
    *found = {parameters};
  std::rotate(entries.begin(), found, found + 1);

  Heat& heat = entries.front().heat;
  heat = {heat.calls + 1, heat.seconds + seconds};
  if (heat.calls < enough.calls || heat.seconds < enough.seconds)
    return false;
  recent.hot[recent.hot_count++] = parameters;
  return true;
}

Standing add_sample(Trial& trial, bool specialised, double seconds) {
  // The latest samples are kept, so that a side that is ahead stays abreast of the other in time.
  Trial::Side& side = specialised ? trial.specialised : trial.general;
  side.seconds[side.calls++ % Trial::samples] = seconds;
  if (std::min(trial.general.calls, trial.specialised.calls) < Trial::warm_up + Trial::samples)
    return Standing::on_trial;
  return clearly_faster(trial.specialised.seconds, trial.general.seconds) ? Standing::won : Standing::lost;
}

} // namespace perch
