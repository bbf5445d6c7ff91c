#include "client/tuning/family.h"

#include "client/fetch/instance.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "client/runtime/residency.h"
#include "client/tuning/device_name.h"
#include "client/tuning/renewal.h"

#include <algorithm>

namespace perch {
namespace {

constexpr Heat hot{20, 1.0};
constexpr Heat hot_if_eager{1, 0};

/// A trial whose calls keep going to other routes ends here, with no result.
constexpr std::uint32_t most_turns = 200;
constexpr std::size_t most_class_times = 256;

/// What `pick` learned about the call that this thread is in.
struct Visit {
  Family* family = nullptr;
  const abi::Region* region = nullptr; // That it went to.
  SizeClass size_class{};
  Parameters parameters;
  bool counts = false;          // There is no specialisation for these parameters.
  Variant* contender = nullptr; // One that is on trial, whichever side has this turn.
};
thread_local constinit Visit visit;

/// A nest over a std::vector has addresses among its parameters, which no other process will see again.
bool could_be_size(std::int64_t parameter) {
  return parameter == static_cast<std::int32_t>(parameter);
}

bool suits_gpu(Variant& variant) {
  const Policy& policy = variant.region.policy;
  const std::string& wanted = variant.region.info.variant.gpu;
  if (wanted.empty() || policy.device == DeviceChoice::cpu)
    return wanted.empty() && !policy.names_gpu();
  // Until some call has started the GPU, the default code runs. One that may wait for it does so here.
  gpu::Program& program = variant.region.program;
  if (!gpu::has_started(program.device) && (policy.force || policy.wait_for_device))
    shielded([&] { [[maybe_unused]] const Attempt<> prepared = gpu::prepare(program, true); });
  return gpu::has_started(program.device) && program.device.name == wanted && !gpu::known_obstacle(program);
}

/// A specialisation may have no kernels, and only a call's arrays tell whether it can do without them.
bool strands_kept_memory(const Variant& variant) {
  const RegionInfo& general = visit.family->region.info;
  return keeping() && variant.region.info.kernels.empty() &&
         (!general.kernels.empty() || general.cpu.gpu_parts);
}

bool takes_call(Variant& variant) {
  if (variant.size_class != visit.size_class || strands_kept_memory(variant))
    return false;
  if (variant.parameters.count == 0)
    return suits_gpu(variant);
  if (variant.parameters != visit.parameters || !suits_gpu(variant))
    return false;
  visit.counts = false;
  const Standing standing = variant.standing.load(std::memory_order_relaxed);
  if (standing != Standing::on_trial)
    return standing == Standing::won;
  if (variant.region.policy.verify) // Its times would mean nothing, but its results can be checked.
    return true;
  if (variant.turns.load(std::memory_order_relaxed) >= most_turns)
    return false;
  visit.contender = &variant;
  // A, B, B, A: a program may itself alternate, as between two pairs of buffers.
  return (variant.turns.fetch_add(1, std::memory_order_relaxed) + 1) % 4 < 2;
}

void add_time(Family& family, const ClassTime& run) {
  const auto lock = lock_state();
  for (ClassTime& time : family.times)
    if (time.region == run.region && time.route == run.route && time.size_class == run.size_class) {
      time.calls += run.calls;
      time.seconds += run.seconds;
      return;
    }
  if (family.times.size() < most_class_times)
    family.times.push_back(run);
}

void add_to_trial(Family& family, Variant& variant, bool specialised, double seconds) {
  auto lock = lock_state();
  if (variant.standing != Standing::on_trial)
    return;
  const Standing standing = variant.standing = add_sample(variant.trial, specialised, seconds);
  lock.unlock();
  if (standing != Standing::on_trial)
    report_trial(family, variant);
}

void count_towards_specialising(Family& family, const Visit& call, double seconds) {
  const Heat enough = family.region.policy.specialise == Specialise::eager ? hot_if_eager : hot;
  auto lock = lock_state();
  const bool became_hot = count_call(family.recent, call.parameters, seconds, enough);
  lock.unlock();
  if (became_hot)
    ask_for_specialisation(family, call.size_class, call.parameters);
}

} // namespace

void found_families(Instance& instance) {
  std::deque<abi::Region>& regions = instance.regions;
  for (std::size_t first = 0, end = 1; first < regions.size(); first = end++) {
    while (end < regions.size() && regions[end].info.is_variant())
      ++end;
    regions[first].family = &instance.families.emplace_back(instance, regions[first]);
    for (std::size_t i = end - 1; i > first && instance.policy.tuning; --i)
      adopt(instance.families.back(), regions[i], instance.variants[i]);
  }
}

void adopt(Family& family, abi::Region& region, void* entry) {
  const VariantInfo& info = region.info.variant;
  const std::optional<SizeClass> size_class = parse_size_class(info.size_class);
  const std::vector<std::int64_t> values =
      parse_parameters(info.parameters).value_or(std::vector<std::int64_t>());
  const bool specialised = !info.parameters.empty();
  if (!size_class || (!info.cpu.empty() && info.cpu != device_name(region, TunedRoute::cpu)) ||
      (specialised &&
       (region.policy.specialise == Specialise::off || values.empty() || values.size() > most_parameters)))
    return;
  Parameters parameters{.count = values.size()};
  std::ranges::copy(values, parameters.values.begin());
  // On its own it would start from the model's guess, and a trial would compare two routes, not two codes.
  region.experience = family.region.experience;

  const auto lock = lock_state();
  family.first =
      &family.variants.emplace_back(region, entry, *size_class, parameters,
                                    info.on_trial ? Standing::on_trial : Standing::won, family.first.load());
}

void* pick(abi::Region* region, const std::int64_t* extents, std::uint64_t loops,
           const std::int64_t* parameters, std::uint64_t parameter_count) noexcept {
  Family* const family = region->family;
  if (!family)
    return nullptr;
  visit = {family, region, size_class_of({extents, loops})};
  if (parameter_count > 0 && parameter_count <= most_parameters) {
    visit.parameters.count = parameter_count;
    std::copy_n(parameters, parameter_count, visit.parameters.values.begin());
    visit.counts = std::ranges::all_of(visit.parameters.span(), could_be_size);
  }
  for (Variant* variant = family->first; variant; variant = variant->next)
    if (takes_call(*variant)) {
      if (!variant->picked.load(std::memory_order_relaxed))
        variant->picked = true;
      visit.region = &variant->region;
      return variant->entry;
    }
  return nullptr;
}

void forget_last_pick() noexcept {
  visit.region = nullptr;
}

void note_run(abi::Region& region, TunedRoute route, double seconds) noexcept {
  if (std::exchange(visit.region, nullptr) != &region)
    return;
  shielded([&] {
    Family& family = *visit.family;
    const Policy& policy = region.policy;
    if (policy.time_calls)
      add_time(family, {&region, route, visit.size_class, 1, seconds});
    if (route != TunedRoute::cpu || policy.verify || !policy.tuning || policy.specialise == Specialise::off)
      return;
    if (visit.contender)
      add_to_trial(family, *visit.contender, &visit.contender->region == &region, seconds);
    else if (visit.counts && !family.instance.origin.key.empty())
      count_towards_specialising(family, visit, seconds);
  });
}

} // namespace perch
