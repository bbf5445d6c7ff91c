#include "client/fetch/memo.h"

#include "client/guest/process.h"

#include <algorithm>
#include <list>

namespace perch {
namespace {

constexpr std::size_t most_bytes = 512U << 10;
constexpr std::size_t most_entries = 256;

struct Entry {
  std::string name;
  std::weak_ptr<const Artifact> artifact;
  std::shared_ptr<const Artifact> held;
  std::size_t bytes = 0;
};

/// Under lock_state. The most recently used comes first.
std::list<Entry>& the_memo() {
  static constinit std::list<Entry>* memo = nullptr;
  if (!memo)
    memo = new std::list<Entry>;
  return *memo;
}

void keep_within_limits(std::list<Entry>& memo) {
  std::size_t bytes = 0;
  for (Entry& entry : memo)
    if (entry.held && bytes + entry.bytes > most_bytes)
      entry.held.reset();
    else if (entry.held)
      bytes += entry.bytes;
  std::erase_if(memo, [](const Entry& entry) { return entry.artifact.expired(); });
  if (memo.size() > most_entries)
    memo.pop_back();
}

} // namespace

std::shared_ptr<const Artifact> recall(const std::string& name) {
  const auto lock = lock_state();
  std::list<Entry>& memo = the_memo();
  const auto found = std::ranges::find(memo, name, &Entry::name);
  if (found == memo.end())
    return nullptr;
  memo.splice(memo.begin(), memo, found);
  return found->artifact.lock();
}

void remember(const std::string& name, const std::shared_ptr<const Artifact>& artifact, std::size_t bytes) {
  const auto lock = lock_state();
  std::list<Entry>& memo = the_memo();
  std::erase_if(memo, [&](const Entry& entry) { return entry.name == name; });
  memo.push_front({name, artifact, artifact, bytes});
  keep_within_limits(memo);
}

} // namespace perch
