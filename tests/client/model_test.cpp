#include "client/route/break_even.h"
#include "client/route/experience.h"

#include <gtest/gtest.h>

#include <cmath>

namespace perch {
namespace {

Route best(abi::Work work, double bytes, std::uint32_t threads = 1, const Rates& rates = {}) {
  const Demand demand{.operations = work.operations,
                      .threaded = work.threads > 1 ? work.operations : 0,
                      .forks = work.launches,
                      .bytes_touched = 2 * bytes,
                      .bytes_held = bytes,
                      .bytes_to_device = bytes,
                      .bytes_to_host = bytes,
                      .kernels = {&work, 1},
                      .speed_percent = 150};
  return quickest(
      {{predict_cpu(demand, rates, Route::original), predict_cpu(demand, rates, Route::serial),
        predict_cpu(demand, rates, Route::threaded, threads), predict_gpu(demand, rates).total()}});
}

TEST(Model, GpuNeedsMuchWorkForEachByteThreadAndLaunch) {
  EXPECT_EQ(best({1, 1e6, 4e9}, 16e6), Route::gpu);      // A matrix product.
  EXPECT_EQ(best({1, 256, 1e5}, 4e3), Route::serial);    // A small one.
  EXPECT_EQ(best({1, 1e8, 4e8}, 8e8), Route::serial);    // Adding vectors.
  EXPECT_EQ(best({1, 1, 4e9}, 16e6), Route::serial);     // One thread.
  EXPECT_EQ(best({1e6, 1e3, 4e9}, 16e3), Route::serial); // A launch for each short row.
}

TEST(Model, ThreadsNeedMuchWorkForEachFork) {
  EXPECT_EQ(best({1, 1e8, 4e8}, 8e8, 2), Route::threaded);
  EXPECT_EQ(best({1, 256, 1e5}, 4e3, 8), Route::serial);
  EXPECT_EQ(best({1e6, 1e2, 1e9}, 16e3, 8), Route::serial);
  EXPECT_EQ(best({1, 1, 4e9}, 16e6, 8), Route::serial);
  EXPECT_EQ(best({1, 1e6, 4e9}, 16e6, 256), Route::threaded);
}

TEST(Model, FollowsTheRates) {
  const abi::Work product{1, 1e6, 4e9};
  EXPECT_EQ(best(product, 16e6, 1, {.gpu = {.operations_per_second = 1'000'000'000}}), Route::serial);
  EXPECT_EQ(best(product, 16e6, 1, {.gpu = {.bytes_to_host_per_second = 1'000'000}}), Route::serial);
  EXPECT_EQ(best(product, 16e6, 1, {.gpu = {.device_bytes_per_second = 1'000'000}}), Route::serial);
  EXPECT_EQ(best({1, 1e8, 4e8}, 8e8, 1, {.cpu = {.bytes_per_second = 100'000'000}}), Route::gpu);
}

TEST(Model, CountsWhatTheCpuMustFetchFirst) {
  const abi::Work work{1, 1e6, 4e6};
  const Demand kept{.operations = 4e6, .bytes_held = 8e6, .bytes_to_cpu = 8e6, .kernels = {&work, 1}};
  Demand at_home = kept;
  at_home.bytes_to_cpu = 0;
  EXPECT_NEAR(predict_cpu(kept, {}, Route::original) - predict_cpu(at_home, {}, Route::original), 2e-3, 1e-9);
}

/// 4 * n^depth operations on n^2 doubles, with a thread for each.
Sample sample_at(std::uint64_t n, int depth) {
  const auto operations = static_cast<std::uint64_t>(4 * std::pow(n, depth));
  return {n, operations, 0, 0, 8 * n * n, 8 * n * n, 8 * n * n, {{1, n * n, operations}}};
}

RegionInfo region_of_depth(int depth) {
  RegionInfo region{.sizes = {"n"}};
  for (std::uint64_t n = 2; n <= 4096; n *= 2)
    region.samples.push_back(sample_at(n, depth));
  return region;
}

TEST(BreakEven, IsTheFirstSizeAtWhichTheGpuWins) {
  const std::uint64_t size = find_break_even(region_of_depth(3), {}, 1).value().size.value();
  const auto wins_at = [](std::uint64_t n) {
    return find_break_even({.samples = {sample_at(n, 3)}}, {}, 1).value().size.has_value();
  };
  EXPECT_TRUE(wins_at(size));
  EXPECT_FALSE(wins_at(size - 1));
  EXPECT_GT(find_break_even(region_of_depth(3), {.gpu = {.nanoseconds_per_call = 9'000'000}}, 1).value().size,
            3 * size);
}

TEST(BreakEven, NamesWhatStandsInTheWay) {
  const BreakEven sum = find_break_even(region_of_depth(2), {}, 1).value();
  EXPECT_EQ(sum.size, std::nullopt);
  EXPECT_EQ(sum.largest, 4096U);
  EXPECT_EQ(sum.main_cost, GpuCost::transfers);
  const Rates slow{.gpu = {.operations_per_second = 1'000'000}};
  EXPECT_EQ(find_break_even(region_of_depth(3), slow, 1).value().main_cost, GpuCost::kernels);
  EXPECT_FALSE(find_break_even({}, {}, 1));
}

} // namespace
} // namespace perch
