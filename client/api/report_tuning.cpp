// The parts of a report that are about variants, and the times that `perch tune` reads.
#include "client/api/report_tuning.h"

#include "client/guest/process.h"
#include "client/tuning/device_name.h"
#include "proto/route_name.h"

#include <algorithm>

namespace perch {
namespace {

const Family* family_of(const Instance& instance, const abi::Region& region) {
  for (const Family& family : instance.families)
    if (&family.region == &region || std::ranges::any_of(family.variants, [&](const Variant& variant) {
          return &variant.region == &region;
        }))
      return &family;
  return nullptr;
}

} // namespace

std::vector<const abi::Region*> regions_to_report(const Instance& instance) {
  std::vector<const abi::Region*> regions;
  const auto lock = lock_state();
  for (const Family& family : instance.families) {
    regions.push_back(&family.region);
    for (const Variant* variant = family.first; variant; variant = variant->next)
      if (variant->picked)
        regions.push_back(&variant->region);
  }
  return regions;
}

void describe_tuning(JsonWriter& json, const Instance& instance, const abi::Region& region) {
  auto lock = lock_state();
  const Family& family = *family_of(instance, region);
  const std::vector<ClassTime> times = family.times;
  Standing standing = Standing::won;
  for (const Variant& variant : family.variants)
    if (&variant.region == &region)
      standing = variant.standing;
  lock.unlock();

  json.text("nest", region.info.nest);
  if (const VariantInfo& variant = region.info.variant; region.info.is_variant())
    json.object("variant", [&] {
      json.text("size_class", variant.size_class);
      json.text("choices", variant.choices);
      json.text("parameters", variant.parameters);
      json.text("standing", name_of(standing));
    });
  if (!region.policy.time_calls)
    return;
  json.array("size_classes", [&] {
    for (const ClassTime& time : times)
      if (time.region == &region)
        json.object({}, [&] {
          json.text("size_class", text_of(time.size_class));
          const std::string device = device_name(region, time.route);
          json.text("route", route_name(time.route, device));
          json.text("device", device);
          if (time.route == TunedRoute::cpu)
            json.number("threads", tuning_threads(region.policy));
          json.number("calls", time.calls);
          json.number("nanoseconds", static_cast<std::uint64_t>(time.seconds * 1e9));
        });
  });
}

} // namespace perch
