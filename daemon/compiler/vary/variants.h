// A variant is one more region for the same site: the nest lifted again, and taken through the same stages
// with other choices or with constant sizes.
#pragma once

#include "daemon/compiler/routes.h"
#include "proto/tuning.h"

namespace perch::compiler {

/// Adds their code to the site's module, before `original` is spliced. They are to follow its `region`, whose
/// index is `index`. One that declines is left out, since the default code can take its calls.
std::vector<RegionInfo> compile_variants(Lifted& original, const RegionInfo& region, unsigned index,
                                         std::span<const Tuning> tunings,
                                         llvm::function_ref<Lifted()> lift_again, const RouteTools& tools);

} // namespace perch::compiler
