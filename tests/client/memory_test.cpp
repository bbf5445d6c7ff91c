// The pool, staging, overlapped copies and graphs, on the simulator.
#include "tests/client/checks.h"

#include <thread>

namespace perch::sample {
namespace {

/// How much one of the simulator's totals grows during `work`.
std::int64_t growth(const char* total, const auto& work) {
  const std::int64_t before = simulated(total);
  work();
  return simulated(total) - before;
}

struct Memory : testing::Test {
  Host& open(const Settings& settings = {}) {
    host.emplace(settings).load(artifact_with_chain());
    return *host;
  }
  void TearDown() override {
    host.reset();
    EXPECT_EQ(simulated("violations"), violations);
    EXPECT_EQ(simulated("live_allocations"), 0);
    EXPECT_EQ(simulated("live_graphs"), 0);
  }

  std::optional<Host> host;
  const std::int64_t violations = simulated("violations");
};

/// Chunks of 4 KiB, and 16 KiB for results.
const Settings little_pinned{{"pinned-memory", "32K"}};

TEST_F(Memory, ARepeatedCallAllocatesNothingAndMakesFewDriverCalls) {
  const Host& host = open();
  EXPECT_TRUE(host.scales_right(1000));
  const Json first = region_of(host, "scale")["allocations"];
  // Push, check the context, send, launch, receive, wait, pop.
  EXPECT_EQ(growth("driver_calls", [&] { EXPECT_TRUE(host.scales_right(1000)); }), 7);
  EXPECT_TRUE(host.scales_right(900));
  EXPECT_EQ(region_of(host, "scale")["allocations"], first);
  EXPECT_EQ(routes(host, "scale"), "cuda: 3");
}

TEST_F(Memory, AReusedMaskIsCleared) {
  const auto copy_wanted = open().function<CopyWanted>("copy_wanted");
  std::vector<double> to(3, -1);
  copy_wanted(3, to.data(), "\1\1\1", ramp(3).data());
  to.assign(3, -1);
  EXPECT_EQ(growth("device_allocations", [&] { copy_wanted(3, to.data(), "\0\1\0", ramp(3).data()); }), 0);
  EXPECT_THAT(to, testing::ElementsAre(-1, 1, -1));
  EXPECT_EQ(routes(*host, "copy_wanted"), "cuda: 2");
}

TEST_F(Memory, ThePoolHoldsNoMoreThanItsCap) {
  const Host& host = open({{"device-pool", "10K"}});
  EXPECT_TRUE(host.scales_right(500));
  EXPECT_EQ(simulated("live_allocations"), 2);
  EXPECT_TRUE(host.scales_right(1000));
  EXPECT_EQ(simulated("live_allocations"), 1);
  EXPECT_EQ(perch_trim(host.client), PERCH_OK);
  EXPECT_EQ(simulated("live_allocations"), 0);
  EXPECT_TRUE(host.scales_right(1000));
  EXPECT_EQ(routes(host, "scale"), "cuda: 3");
}

TEST_F(Memory, SizesAreChecked) {
  const std::unique_ptr<perch_options, void (*)(perch_options*)> options(perch_options_new(),
                                                                         perch_options_free);
  for (const char* good : {"0", "4096", "64k", "2G"})
    EXPECT_EQ(perch_options_set(options.get(), "device-pool", good), PERCH_OK) << good;
  for (const char* bad : {"-1", "M", "1.5G", "12 K", "7T", "99999999999G", "99999999999999999999"}) {
    EXPECT_EQ(perch_options_set(options.get(), "pinned-memory", bad), PERCH_INVALID_ARGUMENT) << bad;
    EXPECT_THAT(perch_last_error(), HasSubstr("is not a number of bytes"));
  }
}

TEST_F(Memory, ACallLargerThanThePinnedLimitCrossesInChunksAndPinsOnce) {
  const Host& host = open(little_pinned);
  EXPECT_TRUE(host.scales_right(20'000));
  EXPECT_EQ(growth("pinned_allocations", [&] { EXPECT_TRUE(host.scales_right(20'000)); }), 0);
  EXPECT_EQ(region_of(host, "scale")["bytes_to_device"], 2 * 160'000);
  EXPECT_TRUE(host.adds_right(1, 90, 31, -50) && host.adds_right(1, 3, 2001, 2100));
  EXPECT_EQ(routes(host, "scale"), "cuda: 2");
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 2");
}

TEST_F(Memory, ACallLargeEnoughToCopyWithThreadsIsRight) {
  const Host& host = open();
  EXPECT_TRUE(host.scales_right(600'001) && host.scales_right(600'001));
  EXPECT_EQ(routes(host, "scale"), "cuda: 2");
}

TEST_F(Memory, ArraysCrossWhileKernelsThatDoNotNeedThemRun) {
  const Host& host = open(little_pinned);
  // c goes while the first kernel runs, and b comes back while the second does.
  EXPECT_EQ(growth("overlapped_copy_bytes", [&] { EXPECT_TRUE(host.chains_right(1000)); }), 2 * 8000);
  EXPECT_EQ(growth("overlapped_copies", [&] { EXPECT_TRUE(host.chains_right(100)); }), 0);
  EXPECT_TRUE(host.chains_right(10'000));
  EXPECT_EQ(routes(host, "chain"), "cuda: 3");
}

TEST_F(Memory, TimedKernelsWaitForNoCopy) {
  const Host& host = open({{"pinned-memory", "32K"}, {"time-kernels", "on"}});
  EXPECT_EQ(growth("overlapped_copies", [&] { EXPECT_TRUE(host.chains_right(1000)); }), 0);
  EXPECT_GT(region_of(host, "chain")["best_kernel_ms"], 0);
}

TEST_F(Memory, ATimeLoopIsReplayedWithinItsCall) {
  const Host& host = open();
  const std::int64_t built = simulated("graph_instantiations");
  EXPECT_EQ(growth("launches", [&] { EXPECT_TRUE(host.adds_right(500, 3, 5, 8)); }), 500);
  const Json region = region_of(host, "add_to_block");
  EXPECT_EQ(region["launches"], 500);
  EXPECT_EQ(region["graph_launches"], 3);
  EXPECT_EQ(region["replayed_launches"], 360);
  EXPECT_EQ(simulated("graph_instantiations") - built, 1);
  EXPECT_EQ(routes(region), "cuda: 1");
}

TEST_F(Memory, OnlyLaunchesThatComeAgainAreReplayed) {
  const Host& host = open();
  for (long columns = 20; columns > 15; --columns)
    EXPECT_TRUE(host.adds_right(30, 4, columns, 20));
  EXPECT_EQ(region_of(host, "add_to_block")["graph_launches"], 0);
  EXPECT_TRUE(host.adds_right(30, 4, 16, 20));
  EXPECT_EQ(growth("driver_calls", [&] { EXPECT_TRUE(host.adds_right(30, 4, 16, 20)); }), 7);
  EXPECT_EQ(region_of(host, "add_to_block")["replayed_launches"], 60);
}

TEST_F(Memory, GraphsAreBoundedAndOldOnesMakeRoom) {
  const Host& host = open();
  for (long steps = 8; steps < 120; ++steps)
    EXPECT_TRUE(host.adds_right(steps, 1, 1, 4) && host.adds_right(steps, 1, 1, 4));
  EXPECT_EQ(simulated("live_graphs"), 96);
  EXPECT_EQ(region_of(host, "add_to_block")["graph_launches"], 112);
}

TEST_F(Memory, ThreadsReplayAtOnce) {
  const Host& host = open();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (int round = 0; round < 4; ++round)
        EXPECT_TRUE(host.adds_right(250, 2, 3, 6));
    });
  threads.clear();
  EXPECT_GE(region_of(host, "add_to_block")["graph_launches"], 16);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 16");
}

TEST_F(Memory, AnOldDriverOnlyLacksGraphs) {
  const Host& host = open({{"cuda-library", PERCH_OLD_DRIVER}, {"time-kernels", "on"}});
  EXPECT_TRUE(host.adds_right(300, 2, 3, 6));
  const Json region = region_of(host, "add_to_block");
  EXPECT_EQ(routes(region), "cuda: 1");
  EXPECT_EQ(region["graph_launches"], 0);
  EXPECT_GT(region["best_kernel_ms"], 0);
}

} // namespace
} // namespace perch::sample
