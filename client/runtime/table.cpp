#include "client/runtime/table.h"

#include "client/guest/shield.h"
#include "client/route/dispatch.h"
#include "client/runtime/gpu_call.h"
#include "client/runtime/residency.h"
#include "client/tuning/family.h"

namespace perch {
namespace {

using abi::Call;
using abi::Outcome;
using abi::Region;

std::uint64_t too_small(Region* region) noexcept {
  return turn_away_small_call(*region) ? 1 : 0;
}

std::uint64_t enter(Region* region) noexcept {
  if (region->family)
    forget_last_pick();
  if (keeping()) {
    forget_verdict();
    // Only a call's arrays tell what the original needs brought back.
    if (!region->info.cpu.gpu_parts)
      return 1;
  }
  const std::optional<Fallback> obstacle = known_obstacle(*region);
  if (obstacle)
    count_fallback(*region, *obstacle);
  return obstacle ? 0 : 1;
}

void decline(Region* region, abi::Guard guard) noexcept {
  count_fallback(*region, guard == abi::Guard::too_small    ? Fallback::too_small
                          : guard == abi::Guard::unreadable ? Fallback::unreadable
                          : guard == abi::Guard::kept       ? Fallback::kept_memory
                                                            : Fallback::assumption);
}

Outcome route(Region* region, abi::Offer* offer) noexcept {
  return dispatch(*region, *offer, true);
}

Call* begin(Region* region, abi::Array* arrays, const abi::Work* work) noexcept {
  abi::Offer offer{.arrays = arrays, .work = work};
  shielded([&] {
    for (const abi::Work& kernel : std::span(work, region->info.kernels.size()))
      offer.operations += kernel.operations;
  });
  return enter(region) && dispatch(*region, offer, false) == Outcome::launch ? offer.call : nullptr;
}

void verify(Call* pointer) noexcept {
  shielded([&] {
    const std::unique_ptr<Call> call(pointer);
    const Route route = call->watch.route;
    if (route == Route::original)
      return stop(call->region, call->watch);
    const RegionInfo& info = call->region.info;
    std::optional<Difference> difference;
    for (const Delivery& delivery : call->results)
      if (!difference)
        difference = find_difference(delivery, route == Route::gpu ? info.exact : info.cpu.exact);
    if (difference)
      difference->on_cpu = route != Route::gpu;
    count_verification(call->region, difference);
  });
}

void abandon(Call* call) noexcept {
  const Shield shield;
  delete call;
}

} // namespace

constinit const abi::Runtime runtime_table{.enter = enter,
                                           .peek = peek,
                                           .decline = decline,
                                           .begin = begin,
                                           .launch = launch,
                                           .finish = finish,
                                           .verify = verify,
                                           .multiprocessors = multiprocessors,
                                           .launch_blocks = launch_blocks,
                                           .keeping = &kept_count,
                                           .touch = touch,
                                           .too_small = too_small,
                                           .route = route,
                                           .pick = pick,
                                           .abandon = abandon};

} // namespace perch
