#include "client/runtime/whereabouts.h"

namespace perch {

void Whereabouts::set(Hull bytes, Where where) {
  bytes = {std::max(bytes.begin, runs_.front().begin), std::min(bytes.end, end_)};
  if (bytes.begin >= bytes.end)
    return;
  reserve(1);
  const auto covered = std::ranges::lower_bound(runs_, bytes.begin, {}, &Run::begin);
  const auto beyond = std::ranges::upper_bound(runs_, bytes.end, {}, &Run::begin);
  const Where after = std::prev(beyond)->where;
  auto next = runs_.erase(covered, beyond);
  if (bytes.end < end_ && after != where)
    next = runs_.insert(next, {bytes.end, after});
  if (next == runs_.begin() || std::prev(next)->where != where)
    runs_.insert(next, {bytes.begin, where});
}

void Whereabouts::replace(Hull bytes, Where from, Where to) {
  for (; const std::optional<Hull> part = first(bytes, from); bytes.begin = part->end)
    set(*part, to);
}

std::optional<Hull> Whereabouts::first(Hull bytes, Where where) const {
  auto run = std::ranges::upper_bound(runs_, bytes.begin, {}, &Run::begin);
  for (run -= run == runs_.begin() ? 0 : 1; run != runs_.end() && run->begin < bytes.end; ++run) {
    const Hull whole{run->begin, run + 1 == runs_.end() ? end_ : run[1].begin};
    if (run->where == where && whole.meets(bytes))
      return Hull{std::max(whole.begin, bytes.begin), std::min(whole.end, bytes.end)};
  }
  return std::nullopt;
}

std::uint64_t Whereabouts::count(Hull bytes, Where where) const {
  std::uint64_t total = 0;
  for (; const std::optional<Hull> part = first(bytes, where); bytes.begin = part->end)
    total += part->size();
  return total;
}

} // namespace perch
