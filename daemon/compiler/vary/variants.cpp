#include "daemon/compiler/vary/variants.h"

#include "daemon/compiler/choose/chooser.h"
#include "daemon/compiler/package/package.h"
#include "daemon/compiler/vary/hash.h"
#include "daemon/compiler/vary/plan.h"
#include "daemon/compiler/vary/specialise.h"

#include <fmt/format.h>
#include <llvm/Linker/Linker.h>

namespace perch::compiler {
namespace {

Choices settle_choices(const Nest& original, const VariantInfo& variant, Chooser& chooser) {
  // A later version of Perch may have stored words that this one does not know.
  const Result<Choices> choices = parse_choices(variant.choices).and_then([&](const Choices& tuned) {
    return chooser.vary(original, tuned);
  });
  if (!choices)
    throw Decline("choice", choices.error());
  return *choices;
}

std::string describe(const VariantInfo& variant, const Routed& routed) {
  std::string text = variant.parameters.empty() ? "a variant for calls near " + variant.size_class
                                                : "a variant for the sizes " + variant.parameters;
  for (const std::string& device : {variant.gpu, variant.cpu})
    text += device.empty() ? "" : "; on " + device;
  text += (variant.choices.empty() ? "" : "; with " + variant.choices) + "\n";
  for (const Verdict* verdict : {&routed.gpu, &routed.cpu})
    text += verdict->taken ? verdict->taken->plan : "";
  return text;
}

RegionInfo compile_variant(const Lifted& original, const RegionInfo& region, VariantInfo variant,
                           unsigned index, Lifted lifted, const RouteTools& tools) {
  auto& [nest, site] = lifted;
  if (site.arguments != original.site.arguments || site_hash(nest, site) != region.site)
    throw Decline("variant", "the nest came out differently when it was lifted again");
  nest.choices = settle_choices(original.nest, variant, tools.chooser);
  nest.parallel_hints = original.nest.parallel_hints;
  variant.choices = to_text(nest.choices);
  const std::optional<std::vector<std::int64_t>> sizes = parse_parameters(variant.parameters);
  if (sizes)
    specialise(nest, *sizes);

  Routed routed = compile_routes(lifted, {!region.kernels.empty(), region.cpu.present}, index, tools);
  // It must not close a route to its calls. Constant sizes may show that a GPU could never gain, though.
  if (const std::optional<Decline>& why =
          routed.cpu.declined || sizes ? routed.cpu.declined : routed.gpu.declined)
    throw Decline(why->reason, why->message);
  routed.function->setName(variant_name(index));
  if (llvm::Linker::linkModules(*site.entry->getModule(), std::move(site.code)))
    throw std::runtime_error("the module defines " + variant_name(index) + ", which Perch reserves");

  routed.info.nest = region.nest;
  routed.info.site = region.site;
  routed.info.plan = describe(variant, routed);
  routed.info.variant = std::move(variant);
  return std::move(routed.info);
}

} // namespace

std::vector<RegionInfo> compile_variants(Lifted& original, const RegionInfo& region, unsigned index,
                                         std::span<const Tuning> tunings,
                                         llvm::function_ref<Lifted()> lift_again, const RouteTools& tools) {
  std::vector<RegionInfo> variants;
  original.nest.watchdog.reset();        // isl has done with it, and each variant needs one.
  if (!original.nest.imported.is_null()) // The tunings were measured with another schedule than the user's.
    return variants;
  for (const VariantInfo& variant : plan_variants(tunings, region, tools.target.options.cpu_level))
    try {
      variants.push_back(
          compile_variant(original, region, variant, index + 1 + variants.size(), lift_again(), tools));
    } catch (const Decline& why) {
      tools.show("detect",
                 [&] { return fmt::format("  no variant '{}': {}\n", variant.choices, why.message); });
    }
  return variants;
}

} // namespace perch::compiler
