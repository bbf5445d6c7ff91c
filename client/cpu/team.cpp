#include "client/cpu/team.h"

#include <algorithm>
#include <utility>

namespace perch::cpu {

void Team::hire(Crew& crew, std::uint32_t count, const Habits& habits) {
  if (!crew.hire(count, habits))
    return;
  crew_ = &crew;
  threads = std::min(count, most_threads);
  for_each = run_with_crew;
}

std::uint32_t Team::dismiss() {
  threads = 1;
  for_each = run_alone;
  return crew_ ? std::exchange(crew_, nullptr)->dismiss() : 1;
}

void Team::run_alone(const abi::Team* /*team*/, Body body, void* context, std::int64_t count,
                     std::uint64_t /*dealing*/, std::int64_t /*chunk*/) {
  if (count > 0)
    body(context, 0, count, 0);
}

void Team::run_with_crew(const abi::Team* team, Body body, void* context, std::int64_t count,
                         std::uint64_t dealing, std::int64_t chunk) {
  if (count <= std::max<std::int64_t>(chunk, 1))
    return run_alone(team, body, context, count, dealing, chunk);
  static_cast<const Team*>(team)->crew_->run({body, context, count, static_cast<Dealing>(dealing), chunk});
}

} // namespace perch::cpu
