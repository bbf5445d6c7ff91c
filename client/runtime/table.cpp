// Picks each call's route. A call that is too small, or whose arrays overlap, takes no lock and allocates
// nothing.
#include "client/runtime/table.h"

#include "client/guest/shield.h"
#include "client/runtime/guard.h"
#include "client/runtime/offload.h"
#include "client/runtime/profit.h"
#include "client/runtime/residency.h"

namespace perch {

struct abi::Call {
  Region& region;
  std::optional<Offload> offload; // Dropped as soon as it fails.
  std::vector<Delivery> results;  // While verifying.
};

namespace {

using abi::Call;
using abi::Outcome;
using abi::Region;

std::optional<Fallback> known_obstacle(const Region& region) {
  if (region.policy.device == DeviceChoice::cpu)
    return Fallback::no_cpu_back_end;
  if (region.policy.device == DeviceChoice::opencl)
    return Fallback::no_opencl_back_end;
  if (const std::optional<Fallback> obstacle = cuda::known_obstacle(region.program))
    return obstacle;
  return floating_point_mode_is_default() ? std::nullopt : std::optional(Fallback::floating_point_mode);
}

/// Runs one step of a call. If it fails, counts the fallback and gives back the device.
bool step(Call& call, const auto& work) noexcept {
  const Attempt<> done = shielded(work, [] { return fall_back(Fallback::host_memory); });
  if (!done) {
    shielded([&] { call.offload.reset(); });
    count_fallback(call.region, done.error().reason, done.error().detail);
  }
  return done.has_value();
}

std::uint64_t enter(Region* region) noexcept {
  const std::optional<Fallback> obstacle = known_obstacle(*region);
  if (obstacle)
    count_fallback(*region, *obstacle);
  return obstacle ? 0 : 1;
}

void decline(Region* region, abi::Guard guard) noexcept {
  count_fallback(*region, guard == abi::Guard::too_small    ? Fallback::too_small
                          : guard == abi::Guard::unreadable ? Fallback::unreadable
                                                            : Fallback::assumption);
}

std::optional<Fallback> check_call(const Region& region, const abi::Array* arrays, const abi::Work* work) {
  if (!region.policy.force)
    if (const auto loss =
            check_profit({work, region.info.kernels.size()}, estimate_traffic(region.info, arrays)))
      return loss;
  return check_arrays(region.info, arrays);
}

Call* begin(Region* region, abi::Array* arrays, const abi::Work* work) noexcept {
  if (!enter(region)) // Before the shield, which hides the caller's floating-point mode.
    return nullptr;
  const Shield shield;
  const std::optional<Fallback> refusal = check_call(*region, arrays, work);
  std::unique_ptr<Call> call(refusal ? nullptr : new (std::nothrow) Call{*region});
  if (!call) {
    count_fallback(*region, refusal.value_or(Fallback::host_memory));
    return nullptr;
  }
  const bool sent = step(*call, [&] {
    return cuda::prepare(region->program, region->policy.force || region->policy.wait_for_device)
        .and_then([&] { return call->offload.emplace(*region, arrays).send(); });
  });
  return sent ? call.release() : nullptr;
}

std::uint64_t launch_blocks(Call* call, std::uint64_t kernel, const std::int64_t* extents,
                            const std::int64_t* blocks, const std::uint64_t* arguments) noexcept {
  const auto queue = [&] { return call->offload->launch(kernel, extents, blocks, arguments); };
  return call->offload && step(*call, queue) ? 1 : 0;
}

std::uint64_t launch(Call* call, std::uint64_t kernel, const std::int64_t* extents,
                     const std::uint64_t* arguments) noexcept {
  return launch_blocks(call, kernel, extents, nullptr, arguments);
}

std::uint64_t multiprocessors(Call* call) noexcept {
  return call->offload ? call->offload->multiprocessors() : 1;
}

Outcome finish(Call* pointer) noexcept {
  const Shield shield;
  std::unique_ptr<Call> call(pointer);
  if (!call->offload || !step(*call, [&] { return call->offload->receive(); }))
    return Outcome::failed;
  if (!call->region.policy.verify) {
    call->offload->commit();
    return Outcome::done;
  }
  const auto keep_results = [&] {
    call->results = call->offload->keep_results();
    return Attempt<>();
  };
  if (!step(*call, keep_results))
    return Outcome::failed;
  call.release()->offload.reset();
  return Outcome::verify;
}

void verify(Call* pointer) noexcept {
  shielded([&] {
    const std::unique_ptr<Call> call(pointer);
    std::optional<Difference> difference;
    for (const Delivery& delivery : call->results)
      if (!difference)
        difference = find_difference(delivery, call->region.info.exact);
    count_verification(call->region, difference);
  });
}

} // namespace

constinit const abi::Runtime runtime_table{
    enter, peek, decline, begin, launch, finish, verify, multiprocessors, launch_blocks, &kept_count, touch};

} // namespace perch
