#include "tests/sim/machine/launch.h"

#include "tests/sim/machine/warp.h"

#include <algorithm>
#include <cstring>

namespace perch::sim {
namespace {

void prepare_block(Block& block) {
  const Launch& launch = block.launch;
  block.launch_start = ++block.memory.clock;
  block.threads = launch.block[0] * launch.block[1] * launch.block[2];
  for (unsigned axis = 0; axis < 3; ++axis) {
    block.specials[ntid + axis].fill(launch.block[axis]);
    block.specials[nctaid + axis].fill(launch.grid[axis]);
  }
  block.specials[dynamic_smem_size].fill(launch.dynamic_shared_bytes);

  const auto& variables = launch.program->shared_variables;
  block.shared.resize(variables.size());
  block.shared[0] =
      std::make_unique<Buffer>(variables[0].name, variables[0].address, launch.dynamic_shared_bytes);
  for (const uint32_t i : launch.kernel->shared_variables)
    block.shared[i] = std::make_unique<Buffer>(variables[i].name, variables[i].address, variables[i].size);
}

std::vector<Warp> make_warps(Block& block) {
  const Dim3& shape = block.launch.block;
  std::vector<Warp> warps;
  warps.reserve((block.threads + warp_size - 1) / warp_size);
  for (uint32_t thread = 0; thread < block.threads; ++thread) {
    const unsigned lane = thread % warp_size;
    if (lane == 0)
      warps.push_back({block, thread, 0});
    const Mask self = Mask{1} << lane;
    warps.back().lanes |= self;
    auto& specials = warps.back().specials;
    specials[tid][lane] = thread % shape[0];
    specials[tid + 1][lane] = thread / shape[0] % shape[1];
    specials[tid + 2][lane] = thread / shape[0] / shape[1];
    specials[laneid][lane] = lane;
    specials[warpid][lane] = thread / warp_size;
    specials[lanemask_eq][lane] = self;
    specials[lanemask_lt][lane] = self - 1;
    specials[lanemask_le][lane] = self | (self - 1);
    specials[lanemask_gt][lane] = ~(self | (self - 1));
    specials[lanemask_ge][lane] = ~(self - 1);
  }
  return warps;
}

/// Lets the block through the barrier that it waits at. False if it has finished instead.
bool pass_barrier(Block& block, std::vector<Warp>& warps) {
  const auto waiting = std::ranges::find_if(warps, [](const Warp& warp) { return warp.barrier != nullptr; });
  if (waiting == warps.end())
    return false;
  const Instruction& barrier = *waiting->barrier;
  for (const Warp& warp : warps)
    if (warp.barrier != &barrier)
      violate_at(*waiting, barrier, 0, Status::launch_failed,
                 concat("divergent barrier: thread ", thread_name(block, warp.first_thread),
                        warp.barrier ? concat(" waits at line ", warp.barrier->line) : " has exited"));
  for (const Warp& warp : warps)
    for_each_lane(warp.lanes, [&](unsigned lane) {
      if (warp.fences[lane].time > block.last_barrier)
        block.shared_fences[warp.first_thread + lane] = warp.fences[lane];
    });
  block.last_barrier = ++block.memory.clock;
  if (!barrier.run)
    return true;

  block.true_votes = 0;
  for (const Warp& warp : warps)
    block.true_votes += std::popcount(lanes_where(warp, barrier.sources[0]) & warp.lanes);
  for (Warp& warp : warps)
    barrier.run(warp, barrier, warp.lanes);
  return true;
}

/// Returns how many threads worked.
uint64_t run_block(Block& block, std::vector<Warp>& warps, const Dim3& index) {
  for (unsigned axis = 0; axis < 3; ++axis)
    block.specials[ctaid + axis].fill(index[axis]);
  block.start = block.last_barrier = ++block.memory.clock;
  block.handovers.start_block();
  block.shared_fences.clear();
  for (const auto& buffer : block.shared)
    if (buffer)
      std::memset(buffer->written.get(), 0, buffer->size);

  for (Warp& warp : warps) {
    start_warp(warp);
    run_warp(warp);
  }
  while (pass_barrier(block, warps))
    for (Warp& warp : warps)
      run_warp(warp);

  uint64_t working = 0;
  for (const Warp& warp : warps)
    working += std::popcount(warp.working);
  return working;
}

} // namespace

void run_launch(const Launch& launch, DeviceMemory& memory, Totals& totals, Footprint* footprint) {
  Block block{launch, memory, totals, footprint};
  prepare_block(block);
  std::vector<Warp> warps = make_warps(block);

  ++totals.launches;
  const uint64_t instructions_before = totals.thread_instructions;
  uint64_t working = 0;
  for (uint32_t z = 0; z < launch.grid[2]; ++z)
    for (uint32_t y = 0; y < launch.grid[1]; ++y)
      for (uint32_t x = 0; x < launch.grid[0]; ++x)
        working += run_block(block, warps, {x, y, z});

  totals.max_working_threads = std::max(totals.max_working_threads, working);
  if (working > 1) {
    ++totals.parallel_launches;
    totals.parallel_thread_instructions += totals.thread_instructions - instructions_before;
  }
}

} // namespace perch::sim
