// The size at which the model starts to prefer the GPU, from a region's samples.
#pragma once

#include "client/route/model.h"
#include "proto/artifact.h"

#include <optional>

namespace perch {

/// The parts of GpuTime.
enum class GpuCost { call, transfers, launches, kernels };

struct BreakEven {
  std::optional<std::uint64_t> size; // The least at which the GPU wins. 0 if the region's sizes are fixed.
  std::uint64_t largest = 0;         // The greatest that was looked at.

  // At `size`, or else at `largest`.
  GpuCost main_cost = GpuCost::call;
  double gpu_seconds = 0;
  double cpu_seconds = 0; // On the best of the other routes.
};

/// For a first call, with no memory kept on the device. Nothing if the region has no samples.
std::optional<BreakEven> find_break_even(const RegionInfo& region, const Rates& rates, std::uint32_t threads);

} // namespace perch
