#include "client/runtime/whereabouts.h"

namespace perch {

void Whereabouts::reserve(std::size_t changes) {
  while (spare_.size() < 2 * changes)
    spare_.emplace(0, Where::host);
}

void Whereabouts::start_run(std::uintptr_t begin, Where where) {
  auto node = spare_.extract(spare_.begin());
  node.key() = begin;
  node.mapped() = where;
  runs_.insert(std::move(node));
}

void Whereabouts::set(Hull bytes, Where where) {
  bytes = {std::max(bytes.begin, runs_.begin()->first), std::min(bytes.end, end_)};
  if (bytes.begin >= bytes.end)
    return;
  reserve(1);
  const auto beyond = runs_.upper_bound(bytes.end);
  const Where after = std::prev(beyond)->second;
  for (auto covered = runs_.lower_bound(bytes.begin); covered != beyond;)
    spare_.insert(runs_.extract(covered++));
  if (beyond == runs_.begin() || std::prev(beyond)->second != where)
    start_run(bytes.begin, where);
  if (bytes.end < end_ && after != where)
    start_run(bytes.end, after);
}

void Whereabouts::replace(Hull bytes, Where from, Where to) {
  for (; const std::optional<Hull> part = first(bytes, from); bytes.begin = part->end)
    set(*part, to);
}

std::optional<Hull> Whereabouts::first(Hull bytes, Where where) const {
  auto run = runs_.upper_bound(bytes.begin);
  if (run != runs_.begin())
    --run;
  for (; run != runs_.end() && run->first < bytes.end; ++run) {
    const auto next = std::next(run);
    const Hull whole{run->first, next == runs_.end() ? end_ : next->first};
    if (run->second == where && whole.meets(bytes))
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
