// Which variants a nest gets, from the tunings that perchd sent.
#pragma once

#include "proto/artifact.h"
#include "proto/tuning.h"

namespace perch::compiler {

/// Each costs a compile of its nest, and its share of the time to load the artifact.
inline constexpr std::size_t most_variants = 12;

/// In the order in which a call tries them: specialisations, then for each size class those tuned for both
/// routes, for the GPU, and for the CPU. `tunings` are newest first, and the oldest are the ones left out.
std::vector<VariantInfo> plan_variants(std::span<const Tuning> tunings, const RegionInfo& region,
                                       const std::string& cpu_level);

} // namespace perch::compiler
