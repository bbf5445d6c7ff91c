#include "client/cpu/scratch.h"

#include "client/guest/process.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <utility>

namespace perch::cpu {
namespace {

// Fresh pages cost a fault each, which for a call that is repeated can exceed its work.
constexpr std::uint64_t most_idle_bytes = 64U << 20;
constexpr std::uint64_t granule = 64U << 10;
constexpr std::uint64_t huge_page = 2U << 20;

struct Block {
  std::byte* memory = nullptr;
  std::uint64_t bytes = 0;
};
constinit std::array<Block, 16> idle; // In order of size, so the unused ones come first. Under lock_state.

Mapping take_idle(std::uint64_t bytes) {
  const auto lock = lock_state();
  const auto found = std::ranges::lower_bound(idle, bytes, {}, &Block::bytes);
  if (found == idle.end())
    return {};
  const Block block = std::exchange(*found, {});
  std::rotate(idle.begin(), found, found + 1);
  return {block.memory, {block.bytes}};
}

} // namespace

void Unmap::operator()(std::byte* memory) const noexcept {
  munmap(memory, bytes);
}

Mapping map_memory(std::uint64_t bytes, bool sparse) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1, 0);
  if (memory == MAP_FAILED)
    return {};
  if (!sparse && bytes >= huge_page)
    madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), {bytes}};
}

bool Scratch::take(std::uint64_t bytes, std::uint64_t limit) {
  if (bytes == 0 || bytes > limit)
    return bytes == 0;
  mapping_ = take_idle(bytes);
  if (!mapping_)
    mapping_ = map_memory((bytes + granule - 1) / granule * granule, false);
  return mapping_ != nullptr;
}

bool Scratch::take_sparse(std::uint64_t bytes) {
  sparse_ = true;
  mapping_ = map_memory(bytes, true);
  return mapping_ != nullptr;
}

// The newest block is the likeliest to be wanted again, so the others make room for it, the smallest first.
Scratch::~Scratch() {
  const std::uint64_t bytes = mapping_.get_deleter().bytes;
  if (!mapping_ || sparse_ || bytes > most_idle_bytes)
    return;
  std::array<Mapping, idle.size()> dropped; // Unmapped once the lock is released.
  const auto lock = lock_state();
  std::uint64_t total = bytes;
  for (const Block& block : idle)
    total += block.bytes;
  for (std::size_t i = 0; i == 0 || total > most_idle_bytes; ++i) {
    const Block block = std::exchange(idle[i], {});
    total -= block.bytes;
    dropped[i] = {block.memory, {block.bytes}};
  }
  idle.front() = {mapping_.release(), bytes};
  std::ranges::sort(idle, {}, &Block::bytes);
}

} // namespace perch::cpu
