#include "client/runtime/cpu_call.h"

#include "client/cpu/scratch.h"
#include "client/cpu/team.h"
#include "client/cpu/workers.h"
#include "client/guest/shield.h"
#include "client/runtime/residency.h"
#include "client/runtime/shadow.h"

namespace perch {
namespace {

/// Each thread has scratch of its own, so fewer threads may fit where all do not.
bool take_scratch(cpu::Scratch& scratch, const abi::Offer& offer, std::uint32_t& threads,
                  std::uint64_t limit) {
  for (; threads > 0; threads /= 2)
    if (scratch.take(offer.scratch_bytes(offer.inputs, threads), limit))
      return true;
  return false;
}

/// As abi::Offer::trial takes it.
std::vector<std::uint64_t> written_memory(const RegionInfo& region, const abi::Offer& offer) {
  std::vector<std::uint64_t> written(2 * offer.input_count);
  for (std::size_t i = 0; i < region.arrays.size(); ++i)
    if (const Hull hull = written_bytes(view_of(region, offer.arrays, i)); hull.size() > 0) {
      const std::size_t input = region.arrays[i].input;
      written.at(2 * input) = hull.begin;
      written.at(2 * input + 1) = hull.size();
    }
  return written;
}

void count_run(abi::Region& region, Route route, std::uint32_t working) {
  CpuTally& tally = region.cpu;
  (route == Route::threaded ? tally.threaded : tally.serial).fetch_add(1, std::memory_order_relaxed);
  for (std::uint32_t most = tally.max_threads; most < working;)
    tally.max_threads.compare_exchange_weak(most, working);
}

Attempt<abi::Outcome> keep_for_verifying(abi::Region& region, abi::Offer& offer, const Shadows& shadows,
                                         const Stopwatch& watch) noexcept {
  const auto keep = [&]() -> Attempt<abi::Outcome> {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `shielded` catches it.
    offer.call = new abi::Call{region, watch, std::nullopt, shadows.results()};
    return abi::Outcome::verify;
  };
  return shielded(keep, [] { return fall_back(Fallback::host_memory); });
}

} // namespace

Attempt<abi::Outcome> run_on_cpu(abi::Region& region, abi::Offer& offer, std::uint32_t threads,
                                 const cpu::Habits& habits, Stopwatch watch) noexcept {
  const Policy& policy = region.policy;
  cpu::Scratch scratch;
  cpu::Team team;
  Shadows shadows(region.info, offer, policy.verify);
  std::vector<std::uint64_t> written;
  const auto prepare = [&]() -> Attempt<> {
    if (region.info.cpu.trial)
      written = written_memory(region.info, offer);
    std::uint32_t fitting = threads;
    if (!take_scratch(scratch, offer, fitting, policy.scratch_limit))
      return fall_back(Fallback::scratch_memory);
    team.scratch = scratch.memory();
    const std::uint64_t left = policy.scratch_limit - offer.scratch_bytes(offer.inputs, fitting);
    if (Attempt<> shadowed = shadows.prepare(left); !shadowed)
      return shadowed;
    if (fitting > 1)
      if (cpu::Crew* const crew = cpu::find_crew(policy.force))
        team.hire(*crew, fitting, habits);
    return {};
  };
  if (Attempt<> ready = shielded(prepare, [] { return fall_back(Fallback::host_memory); }); !ready)
    return fall_back(std::move(ready.error()));
  if (team.threads == 1 && threads > 1)
    watch = {.route = Route::serial}; // Not what was predicted, so there is nothing to learn.

  watch.start = Clock::now();
  const int callers_errno = errno; // A math call that fails its check sets it too soon.
  shadows.fill(team);
  const bool apart = !region.info.cpu.trial || offer.trial(shadows.inputs(), &team, written.data()) != 0;
  if (apart)
    offer.run(shadows.inputs(), &team);
  errno = callers_errno;
  if (!apart || shadows.check_failed()) {
    shadows.undo();
    team.dismiss();
    note_wasted(region, watch);
    return fall_back(apart ? Fallback::check_failed : Fallback::overlap);
  }
  if (!policy.verify)
    shadows.commit(team);
  const std::uint32_t working = team.dismiss();
  stop(region, watch);

  Attempt<abi::Outcome> outcome =
      policy.verify ? keep_for_verifying(region, offer, shadows, watch) : abi::Outcome::done;
  if (outcome)
    count_run(region, watch.route, working);
  return outcome;
}

} // namespace perch
