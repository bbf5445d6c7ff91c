#include "client/route/break_even.h"

#include <algorithm>
#include <cmath>

namespace perch {
namespace {

/// A size between two samples. Over so short a range, each count is close to a power of the size.
struct Point {
  const Sample& below;
  const Sample& above;
  std::uint64_t size;

  double between(std::uint64_t low, std::uint64_t high) const {
    const auto real = [](std::uint64_t count) { return static_cast<double>(count); };
    if (size >= above.size)
      return real(high);
    const double way =
        std::log(real(size) / real(below.size)) / std::log(real(above.size) / real(below.size));
    return std::pow(real(low), 1 - way) * std::pow(real(high), way);
  }

  double operator[](std::uint64_t Sample::* count) const { return between(below.*count, above.*count); }
};

GpuCost main_cost(const GpuTime& time) {
  const std::array parts{time.call, time.transfers, time.launches, time.kernels};
  return static_cast<GpuCost>(std::ranges::max_element(parts) - parts.begin());
}

BreakEven compare(const RegionInfo& region, const Point& point, const Rates& rates, std::uint32_t threads) {
  std::vector<abi::Work> kernels;
  for (std::size_t k = 0; k < std::min(point.below.kernels.size(), point.above.kernels.size()); ++k) {
    const SampledWork& low = point.below.kernels[k];
    const SampledWork& high = point.above.kernels[k];
    kernels.push_back({point.between(low.launches, high.launches), point.between(low.threads, high.threads),
                       point.between(low.operations, high.operations)});
  }
  const Demand demand{.operations = point[&Sample::operations],
                      .threaded = point[&Sample::threaded],
                      .forks = point[&Sample::forks],
                      .bytes_touched = point[&Sample::bytes_to_device] + point[&Sample::bytes_to_host],
                      .bytes_held = point[&Sample::bytes_held],
                      .bytes_to_device = point[&Sample::bytes_to_device],
                      .bytes_to_host = point[&Sample::bytes_to_host],
                      .kernels = kernels,
                      .speed_percent = region.cpu.speed_percent};
  double cpu = predict_cpu(demand, rates, Route::original);
  if (region.cpu.present)
    cpu = std::min(cpu, predict_cpu(demand, rates, Route::serial));
  if (region.cpu.threaded && threads > 1)
    cpu = std::min(cpu, predict_cpu(demand, rates, Route::threaded, threads));
  const GpuTime gpu = predict_gpu(demand, rates);
  const bool wins = demand.operations >= abi::fewest_operations && gpu.total() * required_gpu_gain < cpu;
  return {wins ? std::optional(point.size) : std::nullopt, region.samples.back().size, main_cost(gpu),
          gpu.total(), cpu};
}

} // namespace

std::optional<BreakEven> find_break_even(const RegionInfo& region, const Rates& rates,
                                         std::uint32_t threads) {
  std::optional<BreakEven> found;
  const Sample* below = region.samples.data();
  for (const Sample& above : region.samples) {
    found = compare(region, {*below, above, above.size}, rates, threads);
    if (!found->size) {
      below = &above;
      continue;
    }
    for (std::uint64_t loses = below->size; loses + 1 < *found->size;) {
      const std::uint64_t middle = loses + (*found->size - loses) / 2;
      if (const BreakEven there = compare(region, {*below, above, middle}, rates, threads); there.size)
        found = there;
      else
        loses = middle;
    }
    break;
  }
  return found;
}

} // namespace perch
