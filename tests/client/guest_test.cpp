// Fork, exit and driver faults, each in a process of its own. parts/scenarios.cpp has the hosts.
#include "client/cuda/device.h"
#include "proto/request.h"
#include "support/environment.h"
#include "support/process.h"
#include "tests/client/checks.h"

namespace perch::sample {
namespace {

/// Returns what the scenario printed.
std::string run(const std::string& scenario, const std::string& argument = "",
                const Settings& variables = {}) {
  Command command{{PERCH_SCENARIOS, scenario, argument}, copy_environment()};
  for (const auto& [name, value] : variables)
    set_variable(*command.environment, name, value);
  const Finished finished = run_program(command, {}, {.time = std::chrono::seconds(60)}).value();
  EXPECT_TRUE(finished.succeeded()) << scenario << " " << describe_ending(finished) << "\n"
                                    << finished.errors;
  return finished.output;
}

struct Faults : testing::Test {
  /// The report, and the simulator's totals.
  std::pair<Json, Json> run_everything(Settings variables) {
    variables["PERCH_SIM_STATS"] = folder.path() + "/totals.json";
    const Json report = Json::parse(run("run_everything", "", variables));
    return {report, Json::parse(read_file(variables["PERCH_SIM_STATS"]).value())};
  }

  TemporaryFolder folder = TemporaryFolder::create().value();
};

TEST_F(Faults, EachDriverCallFailsInTurn) {
  const auto [healthy, healthy_totals] = run_everything({});
  ASSERT_EQ(routes(region_in(healthy, "add_to_block")), "cuda: 2");
  ASSERT_EQ(routes(region_in(healthy, "copy_wanted")), "cuda: 2");
  std::set<std::string> reasons;
  for (int call = 1; call <= healthy_totals["driver_calls"]; ++call) {
    SCOPED_TRACE("driver call " + std::to_string(call));
    const auto [report, totals] = run_everything({{"PERCH_SIM_FAIL", std::to_string(call)}});
    EXPECT_EQ(totals["injected_failures"], 1);
    EXPECT_EQ(totals["violations"], 0);
    EXPECT_EQ(totals["live_allocations"], 0);
    EXPECT_LE(totals["live_pinned_allocations"], healthy_totals["live_pinned_allocations"]);
    for (const char* function : {"add_to_block", "copy_wanted"}) {
      const Json region = region_in(report, function);
      EXPECT_EQ(region["runs"]["cuda"].get<int>() + region["runs"]["original"].get<int>(), 2);
      for (const auto& [reason, count] : region["fallbacks"].items())
        reasons.insert(reason);
    }
  }
  EXPECT_THAT(reasons, testing::IsSupersetOf({"no device", "driver error", "out of device memory",
                                              "out of host memory", "kernel load failed", "transfer failed",
                                              "launch failed", "device lost"}));
}

TEST_F(Faults, ACallThatDoesNotFitLeavesRoomForOthers) {
  const auto [report, totals] = run_everything({{"PERCH_SIM_MEMORY", "900"}});
  EXPECT_EQ(routes(region_in(report, "add_to_block")), "cuda: 0, out of device memory: 2");
  EXPECT_EQ(totals["live_allocations"], 0);
}

TEST(Guest, AStickyErrorRetiresTheDevice) {
  const Json region = region_in(Json::parse(run("sticky_error")), "scale");
  EXPECT_EQ(routes(region), "cuda: 0, device lost: 1, launch failed: 1");
  EXPECT_THAT(region["error"].get<std::string>(), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS (700)"));
}

TEST(Guest, AHostThatResetsTheContextRetiresTheDevice) {
  EXPECT_EQ(routes(region_in(Json::parse(run("context_reset")), "scale")), "cuda: 1, device lost: 2");
}

// After a reset the driver may pin the same address again, for the host, and then knows it as before.
TEST(Guest, AResetIsSeenWhenTheCanaryHoldsAnothersData) {
  cuda::Device device(PERCH_SIMULATOR);
  ASSERT_TRUE(gpu::start(device));
  EXPECT_TRUE(gpu::enter(device));
  *static_cast<char*>(device.canary) = 0;
  EXPECT_FALSE(gpu::enter(device));
  EXPECT_EQ(gpu::known_obstacle(device), Fallback::device_lost);
}

TEST(Guest, ALimitOnFileSizesRaisesNoSignal) {
  run("file_size_limit", TemporaryFolder::create().value().path());
}

TEST(Guest, ARequestOutlivesAHostThatExitsAtOnce) {
  const Host neighbour;
  neighbour.hold_courier(true);
  run("submit_and_exit", neighbour.cache.path());
  ASSERT_TRUE(eventually([&] { return neighbour.courier_was_asked(); }));
  EXPECT_EQ(decode_request(read_file(neighbour.cache.path() + "/request").value())->module, "a short life");
  EXPECT_EQ(Json::parse(read_file(neighbour.cache.path() + "/report.json").value())["artifact"], "pending");
}

TEST(Guest, DlcloseInMidCompile) {
  const std::string copy = parent_path(PERCH_STAGED_LIBRARY) + "/libperch-second-copy.so";
  require(write_file(copy, read_file(PERCH_STAGED_LIBRARY).value()).has_value(), "writing a file");
  run("unload_in_mid_compile", copy);
  remove_tree(copy);
}

TEST(Guest, EachAllocationFailsInTurn) {
  run("out_of_memory", "off");
  run("out_of_memory", "on");
}

TEST(Guest, SmallCallsNeverLoadTheDriver) {
  run("small_calls");
}

TEST(Guest, CallsUseTheCpuWhileTheDriverStarts) {
  run("background_start");
}

TEST(Guest, ExitWaitsForAThreadInsideTheDriver) {
  run("exit_inside_driver");
}

TEST(Guest, AChildForkedDuringCallsUsesTheCpu) {
  run("fork_during_calls");
}

TEST(Guest, AChildForkedInMidCompileLeavesItsParentAlone) {
  run("fork_while_pending");
}

TEST(Guest, TheCourierIsNoChild) {
  run("no_children");
}

} // namespace
} // namespace perch::sample
