#include "client/runtime/gpu_call.h"

#include "client/guest/shield.h"
#include "client/runtime/residency.h"
#include "client/tuning/family.h"

namespace perch {
namespace {

using abi::Call;
using abi::Outcome;

/// Runs one step of a call. If it fails, counts the fallback and gives back the device.
bool step(Call& call, const auto& work) noexcept {
  const Attempt<> done = shielded(work, [] { return fall_back(Fallback::host_memory); });
  if (!done) {
    shielded([&] { call.offload.reset(); });
    if (done.error().reason == Fallback::check_failed)
      note_wasted(call.region, call.watch);
    count_fallback(call.region, done.error().reason, done.error().detail);
    hand_to_original(call.region.info, call.arrays, done.error());
  }
  return done.has_value();
}

} // namespace

Attempt<Call*> begin_on_gpu(abi::Region& region, abi::Array* arrays, const Stopwatch& watch,
                            bool needs_gpu) noexcept {
  const auto begin = [&]() -> Attempt<Call*> {
    const Policy& policy = region.policy;
    if (Attempt<> ready = gpu::prepare(region.program, policy.force || policy.wait_for_device || needs_gpu);
        !ready)
      return fall_back(std::move(ready.error()));
    auto call = std::make_unique<Call>(region, watch);
    call->arrays = arrays;
    call->watch.start = Clock::now();
    // Verifying needs the data on the host, where device memory cannot be had.
    call->verifies = policy.verify && !needs_gpu;
    return call->offload.emplace(region, arrays, OffloadOptions{.in_place = !call->verifies}).send().map([&] {
      return call.release();
    });
  };
  return shielded(begin, [] { return fall_back(Fallback::host_memory); });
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
  const auto keep_results = [&] {
    call->results = call->offload->keep_results();
    return Attempt<>();
  };
  const bool verifies = call->verifies;
  if (!verifies)
    call->offload->commit();
  else if (!step(*call, keep_results))
    return Outcome::failed;
  const CallTimes times = call->offload->times();
  if (times.kernels)
    note_run(call->region, TunedRoute::gpu, *times.kernels);
  call->offload.reset();
  stop(call->region, call->watch, times.setup);
  if (!verifies)
    return Outcome::done;
  hand_to_original(call->region.info, call->arrays, {Fallback::kept_memory});
  [[maybe_unused]] const Call* kept = call.release(); // Until `verify`.
  return Outcome::verify;
}

} // namespace perch
