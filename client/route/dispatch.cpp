#include "client/route/dispatch.h"

#include "client/cpu/workers.h"
#include "client/guest/shield.h"
#include "client/runtime/cpu_call.h"
#include "client/runtime/gpu_call.h"
#include "client/runtime/guard.h"
#include "client/runtime/residency.h"
#include "client/runtime/shadow.h"

namespace perch {
namespace {

using abi::Outcome;

std::optional<Fallback> gpu_obstacle(const abi::Region& region) {
  if (region.policy.device == DeviceChoice::cpu)
    return Fallback::no_cpu_back_end;
  const gpu::Api api = region.program.device.api;
  if (region.policy.device == DeviceChoice::opencl && api != gpu::Api::opencl)
    return Fallback::no_opencl_back_end;
  if (region.policy.device == DeviceChoice::cuda && api != gpu::Api::cuda)
    return Fallback::no_cuda_back_end;
  if (region.info.kernels.empty())
    return Fallback::unprofitable;
  if (const std::optional<Fallback> obstacle = gpu::known_obstacle(region.program))
    return obstacle;
  return floating_point_mode_is_default() ? std::nullopt : std::optional(Fallback::floating_point_mode);
}

bool may_use_cpu(const abi::Region& region) {
  return region.info.cpu.present && !region.policy.names_gpu();
}

Demand demand_of(const RegionInfo& region, const abi::Offer& offer, const Crossing& crossing) {
  Demand demand{offer.operations, offer.threaded, offer.forks};
  demand.speed_percent = region.cpu.speed_percent;
  demand.kernels = {offer.work, region.kernels.size()};
  for (std::size_t i = 0; i < region.arrays.size(); ++i) {
    const ArrayView array = view_of(region, offer.arrays, i);
    const double size = array.info.element_size;
    const double sent = array.moves(sent_box) ? array.elements(sent_box) : 0;
    const double written = array.moves(written_box) ? array.elements(written_box) : 0;
    demand.bytes_held += array.elements(held_box) * size;
    demand.bytes_touched += (sent + written) * size;
  }
  demand.bytes_shadowed = bytes_shadowed(region, offer);
  demand.bytes_to_device = crossing.to_device;
  demand.bytes_to_host = crossing.to_host;
  demand.bytes_to_cpu = crossing.before_cpu;
  return demand;
}

/// One call, from its offer to its route.
class Dispatch {
public:
  Dispatch(abi::Region& region, abi::Offer& offer) : region_(region), policy_(region.policy), offer_(offer) {}

  Outcome run(bool can_time_original) noexcept {
    const auto settle = [&] { return settle_route(); };
    const Attempt<Route> route = shielded(settle, [] { return fall_back(Fallback::host_memory); });
    if (!route)
      return leave_to_original(route.error());
    if (*route == Route::gpu)
      return Outcome::launch;
    if (*route == Route::original)
      return can_time_original ? time_original() : leave_to_original(why_original());

    if (!hand_to_cpu(region_.info, offer_.arrays))
      return leave_to_original({Fallback::kept_memory});
    const Attempt<Outcome> outcome =
        run_on_cpu(region_, offer_, *route == Route::threaded ? threads_ : 1, habits_, stopwatch(*route));
    if (!outcome)
      return leave_to_original(outcome.error());
    if (policy_.device == DeviceChoice::automatic && !region_.info.kernels.empty())
      count_detour(region_, why_not_gpu_);
    if (*outcome == Outcome::verify)
      hand_to_original(region_.info, offer_.arrays, why_not_gpu_);
    return *outcome;
  }

private:
  /// For the GPU, the call has begun by the end of this. If it cannot, the next best route is taken.
  Attempt<Route> settle_route() {
    crossing_ = crossing(region_.info, offer_.arrays);
    if (const std::optional<Fallback> obstacle = obstacle_for_kept_memory())
      return fall_back(*obstacle);
    predict();
    Route route = crossing_.needs_gpu ? Route::gpu : pick();
    if (route == Route::original)
      return route;
    if (const std::optional<Fallback> refusal = check_arrays(region_.info, offer_.arrays))
      return fall_back(*refusal);
    if (route != Route::gpu)
      return route;
    Attempt<abi::Call*> call = begin_on_gpu(region_, offer_.arrays, stopwatch(route), crossing_.needs_gpu);
    if (call) {
      offer_.call = *call;
      return route;
    }
    why_not_gpu_ = std::move(call.error());
    predicted_[Route::gpu] = closed;
    // Where part of an array is unreadable, the CPU code reads only what the original would.
    return may_use_cpu(region_) && !crossing_.needs_gpu ? Attempt<Route>(pick()) : fall_back(why_not_gpu_);
  }

  /// While memory is kept, `enter` lets calls through for the sake of their arrays.
  std::optional<Fallback> obstacle_for_kept_memory() const {
    if (region_.info.cpu.gpu_parts && (crossing_.needs_gpu || crossing_.before_cpu > 0))
      return Fallback::gpu_parts;
    return crossing_.needs_gpu ? obstacle_ : turned_away_;
  }

  void predict() {
    const Rates& rates = region_.machine.rates();
    const Demand demand = demand_of(region_.info, offer_, crossing_);
    const bool too_small = is_too_small_for_gpu(demand, rates);
    why_not_gpu_ = {obstacle_.value_or(too_small ? Fallback::too_small : Fallback::unprofitable)};
    predicted_ = {{predict_cpu(demand, rates, Route::original), closed, closed, closed}};
    if (!obstacle_ && (!too_small || insists_on_gpu()))
      predicted_[Route::gpu] = predict_gpu(demand, rates).total();
    if (!may_use_cpu(region_))
      return;
    predicted_[Route::serial] = predict_cpu(demand, rates, Route::serial);
    if (region_.info.cpu.threaded && (policy_.force || !is_too_small_for_threads(demand, rates)))
      count_threads();
    if (threads_ > 1)
      predicted_[Route::threaded] = predict_cpu(demand, rates, Route::threaded, threads_);
  }

  void count_threads() {
    habits_ = cpu::own_habits();
    habits_.mxcsr = mxcsr_;
    threads_ = cpu::threads_allowed(habits_, {policy_.threads, region_.info.cpu.threads});
  }

  bool prefers(Preference preference) const { return region_.info.preference == preference; }
  bool is_open(Route route) const { return predicted_[route] != closed; }
  bool insists_on_gpu() const { return policy_.force || prefers(Preference::gpu); }

  Route pick() {
    Times allowed = predicted_;
    if (prefers(Preference::cpu) && is_open(Route::serial)) {
      allowed[Route::original] = allowed[Route::gpu] = closed;
      if (!obstacle_)
        why_not_gpu_ = {Fallback::preference};
    } else if (insists_on_gpu() && is_open(Route::gpu)) {
      return Route::gpu;
    }
    if (policy_.force)
      return is_open(Route::threaded) ? Route::threaded
             : is_open(Route::serial) ? Route::serial
                                      : Route::original;
    return region_.experience->choose(offer_.operations, allowed, gpu::has_started(region_.program.device));
  }

  /// A run that is verified works on cold copies, and one that is forced has no choice to inform. One
  /// on the CPU is timed without fetching kept memory, which the prediction includes.
  Stopwatch stopwatch(Route route) const {
    const bool fetches = route != Route::gpu && crossing_.before_cpu > 0;
    return {route,
            offer_.operations,
            policy_.force || policy_.verify || fetches || !is_open(route) ? 0 : predicted_[route],
            {},
            predicted_[Route::original]};
  }

  Setback why_original() {
    if (may_use_cpu(region_) && obstacle_)
      return {Fallback::unprofitable};
    return std::move(why_not_gpu_);
  }

  Outcome leave_to_original(const Setback& why) {
    count_fallback(region_, why.reason, why.detail);
    // The regions inside the original see to their own arrays.
    original_may_run_ =
        why.reason == Fallback::gpu_parts || hand_to_original(region_.info, offer_.arrays, why);
    return Outcome::failed;
  }

  Outcome time_original() {
    leave_to_original(why_original());
    if (!original_may_run_ || (!is_open(Route::serial) && !is_open(Route::gpu)))
      return Outcome::failed;
    const Shield shield;
    offer_.call = new (std::nothrow) abi::Call{region_, stopwatch(Route::original)};
    if (!offer_.call)
      return Outcome::failed;
    offer_.call->watch.start = Clock::now();
    return Outcome::verify;
  }

  abi::Region& region_;
  const Policy& policy_;
  abi::Offer& offer_;
  // These three see the caller's floating-point mode, which a shield hides.
  const std::optional<Fallback> turned_away_ = keeping() ? known_obstacle(region_) : std::nullopt;
  const std::optional<Fallback> obstacle_ = gpu_obstacle(region_);
  const unsigned mxcsr_ = _mm_getcsr();
  Crossing crossing_;
  bool original_may_run_ = true;
  Setback why_not_gpu_;
  Times predicted_{};
  std::uint32_t threads_ = 1;
  cpu::Habits habits_;
};

} // namespace

std::optional<Fallback> known_obstacle(const abi::Region& region) {
  const Policy& policy = region.policy;
  const Preference preference = region.info.preference;
  if (preference == Preference::original)
    return Fallback::preference;
  if (floating_point_traps())
    return Fallback::floating_point_mode;
  const bool wants_gpu = preference == Preference::gpu || (policy.force && preference != Preference::cpu);
  if (region.info.cpu.gpu_parts && wants_gpu && policy.device == DeviceChoice::automatic &&
      !gpu::known_obstacle(region.program))
    return Fallback::gpu_parts;
  return may_use_cpu(region) ? std::nullopt : gpu_obstacle(region);
}

bool turn_away_small_call(abi::Region& region) noexcept {
  if (region.policy.force || keeping())
    return false;
  if (region.policy.log.wants(LogLevel::info))
    count_fallback(region, Fallback::too_small);
  else
    region.small_calls.count();
  return true;
}

Outcome dispatch(abi::Region& region, abi::Offer& offer, bool can_time_original) noexcept {
  return Dispatch(region, offer).run(can_time_original);
}

} // namespace perch
