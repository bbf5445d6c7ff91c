// The tuner's reasoning, on times that the tests make up.
#include "cli/tune/search.h"
#include "client/tuning/hot.h"
#include "proto/choice_text.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

namespace perch::cli {
namespace {

const KernelInfo tiled{.dimensions = 2, .block = {16, 16, 1}, .tile = {64, 64, 1}, .shared_bytes = 4096};

/// Fastest with block=32x8 tile=64x64 depth=32, and slower with each doubling away from that.
double bowl(const Choices& choices) {
  const auto away = [](std::uint32_t chosen, double otherwise, double best) {
    return std::abs(std::log2((chosen != 0 ? chosen : otherwise) / best));
  };
  const GpuChoices& gpu = choices.gpu;
  const double columns = gpu.block[0] != 0 ? gpu.tile[0] / static_cast<double>(gpu.block[0]) : 4;
  const double rows = gpu.block[1] != 0 ? gpu.tile[1] / static_cast<double>(gpu.block[1]) : 4;
  return 1 + away(gpu.block[0], 16, 32) + away(gpu.block[1], 16, 8) + away(0, columns, 2) + away(0, rows, 8) +
         away(gpu.depth, 16, 32);
}

std::string search(const Screen& screen, const Choices& hint = {}, unsigned limit = 1000) {
  std::set<std::string> seen;
  const auto counted = [&](const Choices& choices) {
    EXPECT_TRUE(seen.insert(to_text(choices)).second) << to_text(choices);
    EXPECT_TRUE(check_choices(choices)) << to_text(choices);
    return screen(choices);
  };
  const auto best = descend(gpu_axes(tiled), hint, counted, [&] { return seen.size() < limit; });
  EXPECT_LE(seen.size(), limit);
  return best ? to_text(*best) : "nothing";
}

TEST(Descent, FindsTheBottom) {
  EXPECT_EQ(search(bowl), "block=32x8 tile=64x64 depth=32");
}

TEST(Descent, PassesOverVariantsThatAreDropped) {
  EXPECT_EQ(
      search([](const Choices& c) { return c.gpu.depth == 32 ? std::nullopt : std::optional(bowl(c)); }),
      "block=32x8 tile=64x64");
  EXPECT_EQ(search([](const Choices&) { return std::nullopt; }), "nothing");
}

TEST(Descent, StaysForASmallGain) {
  EXPECT_EQ(search([](const Choices& choices) { return choices == Choices() ? 1 : 0.99; }), "");
}

TEST(Descent, KeepsTheBestSoFarWhenTimeRunsOut) {
  EXPECT_EQ(search(bowl, {}, 2), "block=16x16 tile=64x128");
  EXPECT_EQ(search(bowl, {.gpu = {.depth = 32}}, 2), "depth=32");
}

TEST(Descent, VariesThreadsOnlyWhereThereAreSome) {
  const auto best = [](bool threaded, std::uint32_t threads) {
    const auto time = [](const Choices& c) {
      return 3.0 - (c.cpu.dealing == Dealing::guided ? 1 : 0) - (c.cpu.unroll == 6 ? 1 : 0);
    };
    return to_text(
        descend(cpu_axes({true, threaded}, 3, threads), {}, time, [] { return true; }).value_or(Choices()));
  };
  EXPECT_EQ(best(true, 8), "cpu.unroll=6 schedule=guided");
  EXPECT_EQ(best(true, 1), "cpu.unroll=6");
  EXPECT_EQ(best(false, 8), "cpu.unroll=6");
}

/// Of a thousand contests, in which each time is off by up to `noise`.
int wins(double tuned_time, double noise) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  const auto time = [&](bool tuned) {
    return (tuned ? tuned_time : 1) * (1 + noise * static_cast<double>(random()) / std::mt19937::max());
  };
  int won = 0;
  for (int i = 0; i < 1000; ++i)
    won += hold_contest(time).won ? 1 : 0;
  return won;
}

TEST(Contests, AreWonByGainsAndNotByNoise) {
  EXPECT_EQ(wins(0.9, 0.05), 1000);
  EXPECT_LE(wins(1, 0.5), 10);
  EXPECT_EQ(wins(0.98, 0), 0);
}

TEST(Contests, AreNotWonByDrift) {
  for (const double step : {0.9, 1.1}) {
    double time = 1;
    EXPECT_FALSE(hold_contest([&](bool) { return time *= step; }).won);
  }
}

TEST(Contests, AreVoidIfARunFails) {
  unsigned runs = 0;
  const Contest contest = hold_contest([&](bool tuned) {
    return ++runs == 2 * contest_rounds ? std::nullopt : std::optional(tuned ? 1.0 : 2.0);
  });
  EXPECT_FALSE(contest.finished || contest.won);
}

Parameters sizes(std::int64_t n) {
  return {{n}, 1};
}

TEST(Specialising, NeedsBothCallsAndTime) {
  Recent recent;
  std::vector<int> became_hot;
  for (int call = 1; call <= 100; ++call) {
    if (count_call(recent, sizes(1), 1, {10, 4}))
      became_hot.push_back(call);
    if (count_call(recent, sizes(2), 0.125, {10, 4}))
      became_hot.push_back(call);
    EXPECT_FALSE(count_call(recent, sizes(100 + call), 100, {10, 4}));
  }
  EXPECT_EQ(became_hot, (std::vector{10, 32}));
}

TEST(Specialising, IsBounded) {
  Recent recent;
  int asked = 0;
  for (int n = 0; n < 100; ++n)
    asked += count_call(recent, sizes(n), 1, {1, 0}) ? 1 : 0;
  EXPECT_EQ(asked, most_specialisations);
}

TEST(Specialising, IsKeptOnlyIfFasterOnceWarm) {
  const auto verdict = [](double specialised) {
    Trial trial;
    for (std::size_t call = 0;; ++call) {
      const bool special = call % 2 == 0;
      const double seconds = !special ? 1 : call < 2 * Trial::warm_up ? 50 : specialised;
      if (const Standing standing = add_sample(trial, special, seconds); standing != Standing::on_trial)
        return standing;
    }
  };
  EXPECT_EQ(verdict(0.9), Standing::won);
  EXPECT_EQ(verdict(1), Standing::lost);
  EXPECT_EQ(verdict(1.1), Standing::lost);
}

} // namespace
} // namespace perch::cli
