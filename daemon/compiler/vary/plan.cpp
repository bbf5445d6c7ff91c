#include "daemon/compiler/vary/plan.h"

#include <algorithm>

namespace perch::compiler {
namespace {

using Tunings = std::vector<const Tuning*>;

Tunings tuned_for(const Tunings& all, TunedRoute route, const std::string& size_class) {
  Tunings found;
  for (const Tuning* tuning : all)
    if (!tuning->is_specialisation() && tuning->route == route && tuning->size_class == size_class)
      found.push_back(tuning);
  return found;
}

VariantInfo specialised(const Tunings& all, const Tuning& tuning) {
  VariantInfo variant{.size_class = tuning.size_class,
                      .parameters = tuning.parameters,
                      .cpu = tuning.device,
                      .on_trial = tuning.standing == Standing::on_trial};
  for (const Tuning* general : tuned_for(all, TunedRoute::cpu, tuning.size_class))
    if (general->device == tuning.device)
      variant.choices = general->choices;
  return variant;
}

/// The route is picked after the variant, so a machine that has a tuning for each needs them in one region.
void add_size_class(const Tunings& all, const std::string& size_class, std::vector<VariantInfo>& variants) {
  const Tunings gpus = tuned_for(all, TunedRoute::gpu, size_class);
  const Tunings cpus = tuned_for(all, TunedRoute::cpu, size_class);
  for (const Tuning* gpu : gpus)
    for (const Tuning* cpu : cpus)
      variants.push_back({size_class, {}, gpu->device, cpu->device, gpu->choices + " " + cpu->choices});
  for (const Tuning* gpu : gpus)
    variants.push_back({size_class, {}, gpu->device, {}, gpu->choices});
  for (const Tuning* cpu : cpus)
    variants.push_back({size_class, {}, {}, cpu->device, cpu->choices});
}

} // namespace

std::vector<VariantInfo> plan_variants(std::span<const Tuning> tunings, const RegionInfo& region,
                                       const std::string& cpu_level) {
  Tunings usable;
  for (const Tuning& tuning : tunings)
    if (tuning.nest == region.nest &&
        (tuning.route == TunedRoute::gpu ? !region.kernels.empty()
                                         : region.cpu.present && tuning.device.starts_with(cpu_level + ",")))
      usable.push_back(&tuning);

  std::vector<VariantInfo> variants;
  std::vector<std::string> classes;
  for (const Tuning* tuning : usable)
    if (tuning->is_specialisation() && std::ssize(variants) < most_specialisations)
      variants.push_back(specialised(usable, *tuning));
    else if (!tuning->is_specialisation() && std::ranges::count(classes, tuning->size_class) == 0)
      classes.push_back(tuning->size_class);
  for (const std::string& size_class : classes)
    add_size_class(usable, size_class, variants);
  variants.resize(std::min(variants.size(), most_variants));
  return variants;
}

} // namespace perch::compiler
