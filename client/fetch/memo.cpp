#include "client/fetch/memo.h"

#include "client/guest/process.h"

#include <algorithm>
#include <list>

namespace perch {
namespace {

constexpr std::size_t most_bytes = 16U << 20;
constexpr std::size_t most_entries = 256;

struct Entry {
  std::string name;
  std::shared_ptr<const Artifact> artifact;
  std::size_t bytes = 0;
};

struct Memo {
  std::list<Entry> entries; // The most recently used comes first.
  std::size_t bytes = 0;
};

/// Under lock_state.
Memo& the_memo() {
  static constinit Memo* memo = nullptr;
  if (!memo)
    memo = new Memo;
  return *memo;
}

} // namespace

std::shared_ptr<const Artifact> recall(const std::string& name) {
  const auto lock = lock_state();
  std::list<Entry>& entries = the_memo().entries;
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end())
    return nullptr;
  entries.splice(entries.begin(), entries, found);
  return found->artifact;
}

void remember(const std::string& name, std::shared_ptr<const Artifact> artifact, std::size_t bytes) {
  const auto lock = lock_state();
  Memo& memo = the_memo();
  if (bytes > most_bytes || std::ranges::find(memo.entries, name, &Entry::name) != memo.entries.end())
    return;
  memo.entries.push_front({name, std::move(artifact), bytes});
  memo.bytes += bytes;
  while (memo.bytes > most_bytes || memo.entries.size() > most_entries) {
    memo.bytes -= memo.entries.back().bytes;
    memo.entries.pop_back();
  }
}

} // namespace perch
