// Failures around the pool, overlapped copies, graphs and kept memory. parts/memory_scenarios.cpp has the
// hosts.
#include "support/environment.h"
#include "support/process.h"
#include "tests/client/checks.h"

namespace perch::sample {
namespace {

struct MemoryFaults : testing::Test {
  /// What the scenario printed, and the simulator's totals.
  std::pair<std::string, Json> run(const std::string& scenario, Settings variables = {}) const {
    variables["PERCH_SIM_STATS"] = folder.path() + "/totals.json";
    variables["PERCH_DEVICE"] = "cuda";
    Command command{{PERCH_MEMORY_SCENARIOS, scenario}, copy_environment()};
    for (const auto& [name, value] : variables)
      set_variable(*command.environment, name, value);
    const Finished finished = run_program(command, {}, {.time = std::chrono::seconds(60)}).value();
    EXPECT_TRUE(finished.succeeded()) << scenario << " " << describe_ending(finished) << "\n"
                                      << finished.errors;
    return {finished.output, Json::parse(read_file(variables["PERCH_SIM_STATS"]).value())};
  }

  void fail_each_call(const std::string& scenario, int calls, const auto& check) const {
    for (int call = 1; call <= calls && !HasFailure(); ++call) {
      SCOPED_TRACE("driver call " + std::to_string(call));
      const auto [output, totals] = run(scenario, {{"PERCH_SIM_FAIL", std::to_string(call)}});
      EXPECT_EQ(totals["injected_failures"], 1);
      EXPECT_EQ(totals["violations"], 0);
      check(output, totals);
    }
  }

  TemporaryFolder folder = TemporaryFolder::create().value();
};

TEST_F(MemoryFaults, EachDriverCallFailsAmongStreamsAndGraphs) {
  const auto [report, healthy] = run("overlap_and_replay");
  ASSERT_EQ(routes(region_in(Json::parse(report), "chain")), "cuda: 1");
  ASSERT_EQ(healthy["graph_launches"], 2);
  ASSERT_GT(healthy["overlapped_copies"], 0);
  int without_graph = 0;
  fail_each_call("overlap_and_replay", healthy["driver_calls"],
                 [&](const std::string& output, const Json& totals) {
                   EXPECT_EQ(totals["live_allocations"], 0);
                   EXPECT_EQ(totals["live_graphs"], 0);
                   const Json region = region_in(Json::parse(output), "add_to_block");
                   without_graph += region["runs"]["cuda"] == 3 && region["graph_launches"] == 1 ? 1 : 0;
                 });
  EXPECT_GE(without_graph,
            10); // Making the graph, each of its nodes, and its instance: none costs a fallback.
}

TEST_F(MemoryFaults, EachDriverCallFailsWithKeptMemory) {
  const auto [healthy_outcome, healthy] = run("keep_and_call");
  ASSERT_EQ(healthy_outcome, "right");
  std::map<std::string, int> outcomes;
  fail_each_call("keep_and_call", healthy["driver_calls"],
                 [&](const std::string& outcome, const Json&) { ++outcomes[outcome]; });
  EXPECT_GT(outcomes["told"], 5);
  EXPECT_GT(outcomes["right"], outcomes["told"]);
}

TEST_F(MemoryFaults, IdleBlocksAreFreedBeforeAnAllocationFails) {
  const Json report = Json::parse(run("tight_device", {{"PERCH_SIM_MEMORY", "17000"}}).first);
  EXPECT_EQ(routes(region_in(report, "scale")), "cuda: 3");
}

TEST_F(MemoryFaults, ADeadDeviceCostsOnlyTheDataThatItAloneHad) {
  run("device_dies");
}

TEST_F(MemoryFaults, AFaultInPlaceIsReportedAndNotRerun) {
  run("fault_in_device_memory");
  run("fault_in_managed_memory");
}

TEST_F(MemoryFaults, KeptMemoryAndVersionOneCodeExcludeEachOther) {
  run("old_artifact");
}

TEST_F(MemoryFaults, AForkedChildIsToldWhatItLacks) {
  run("fork_with_kept_memory");
}

} // namespace
} // namespace perch::sample
