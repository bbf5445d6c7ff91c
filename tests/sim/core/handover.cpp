#include "tests/sim/core/handover.h"

#include <algorithm>
#include <utility>

namespace perch::sim {

void Handovers::give(uint64_t address, uint32_t thread, uint64_t block_start, Fence fence) {
  if (fence.time > block_start)
    given[address].push_back({block_start, fence, thread});
}

void Handovers::give_all(uint64_t address, uint64_t block_start, uint64_t last_barrier,
                         const std::map<uint32_t, Fence>& fences) {
  if (fences.empty() || std::exchange(all_given_after[address], last_barrier) == last_barrier)
    return;
  for (const auto& [thread, fence] : fences)
    give(address, thread, block_start, fence);
}

void Handovers::take(uint64_t address, uint32_t thread, uint64_t time) {
  if (given.contains(address))
    taken.try_emplace(address, Taking{time}).first->second.threads.set(thread);
}

bool Handovers::is_ordered(Access earlier, uint32_t thread, uint64_t last_barrier) const {
  const uint64_t time = earlier.time;
  for (const auto& [address, taking] : taken) {
    if (taking.first_time >= last_barrier && !taking.threads[thread])
      continue;
    // Only the last block to give before then can be the one that made the access.
    const std::vector<Gift>& gifts = given.at(address);
    const auto end = std::ranges::upper_bound(gifts, time, {}, &Gift::block_start);
    for (auto gift = std::make_reverse_iterator(end);
         gift != gifts.rend() && gift->block_start == std::prev(end)->block_start; ++gift)
      if (time < (gift->thread == earlier.thread ? gift->fence.time : gift->fence.last_barrier))
        return true;
  }
  return false;
}

} // namespace perch::sim
