// What belongs to a whole process: the environment, the totals file and fork. Each scenario runs in a new
// one.
#include "tests/sim/tests/gpu.h"

#include <cstdlib>
#include <filesystem>
#include <sys/wait.h>
#include <unistd.h>

namespace perch::sim {
namespace {

constexpr int scenario_calls = 10;

/// Fills 40 words from a kernel, and returns the number of the first call that fails, or 0.
int scenario() {
  const std::string ptx = kernel("st.global.u32 [%own], %t;");
  Handle context = 0;
  Handle module = 0;
  Handle function = 0;
  Address data = 0;
  void* arguments[] = {&data};
  uint32_t last = 0;
  const std::function<Status()> calls[scenario_calls] = {
      [&] { return cuInit(0); },
      [&] { return cuDevicePrimaryCtxRetain(&context, 0); },
      [&] { return cuCtxPushCurrent_v2(context); },
      [&] { return cuModuleLoadData(&module, ptx.c_str()); },
      [&] { return cuModuleGetFunction(&function, module, "k"); },
      [&] { return cuMemAlloc_v2(&data, 160); },
      [&] { return cuLaunchKernel(function, 1, 1, 1, 40, 1, 1, 0, 0, arguments, nullptr); },
      [&] { return cuMemcpyDtoHAsync_v2(&last, data + 156, 4, 0); },
      [&] { return cuCtxSynchronize(); },
      [&] { return cuModuleUnload(module); },
  };
  int failed = 0;
  for (int i = 0; i < scenario_calls && failed == 0; ++i)
    if (const Status status = calls[i](); status != Status::success) {
      std::fprintf(stderr, "status %d, ", static_cast<int>(status));
      failed = i + 1;
    }
  std::fprintf(stderr, "last %x", last);
  return failed;
}

class Process : public testing::Test {
protected:
  void SetUp() override {
    // Each death test starts the program again, and so reads the environment afresh.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    setenv("PERCH_SIM_STATS", concat(testing::TempDir(), "perch sim ", getpid(), ".json").c_str(), 0);
    path = std::getenv("PERCH_SIM_STATS");
  }

  void TearDown() override {
    std::filesystem::remove(path);
    unsetenv("PERCH_SIM_STATS");
  }

  int64_t written_total(const std::string& name) const {
    const std::string json = read_file(path);
    const size_t key = json.find(concat("\"", name, "\": "));
    return key == std::string::npos ? -1 : std::stoll(json.substr(key + name.size() + 4));
  }

  static int scenario_with(const char* variable, const std::string& value) {
    setenv(variable, value.c_str(), 1);
    return scenario();
  }

  std::string path;
};

TEST_F(Process, WritesTotalsAtExit) {
  EXPECT_EXIT(std::exit(scenario()), testing::ExitedWithCode(0), "^last 27$");
  EXPECT_EQ(written_total("driver_calls"), scenario_calls);
  EXPECT_EQ(written_total("launches"), 1);
  EXPECT_EQ(written_total("max_working_threads"), 40);
  EXPECT_EQ(written_total("global_store_sectors"), 5);
  EXPECT_EQ(written_total("live_allocations"), 1);
  EXPECT_EQ(written_total("violations"), 0);
}

TEST_F(Process, FailsEachCallInTurn) {
  const char* outcomes[scenario_calls] = {"100, last 0",        "2, last 0",   "999, last 0", "2, last 0",
                                          "2, last 0",          "2, last 0",   "701, last 0", "719, last 0",
                                          "719, last a5a5a5a5", "719, last 27"};
  for (int n = 1; n <= scenario_calls; ++n) {
    EXPECT_EXIT(std::exit(scenario_with("PERCH_SIM_FAIL", concat(n))), testing::ExitedWithCode(n),
                concat("^status ", outcomes[n - 1], "$"));
    EXPECT_EQ(written_total("injected_failures"), 1);
    EXPECT_EQ(written_total("violations"), 0);
  }
}

TEST_F(Process, MemoryIsConfigurable) {
  EXPECT_EXIT(std::exit(scenario_with("PERCH_SIM_MEMORY", "159")), testing::ExitedWithCode(6), "^status 2,");
  EXPECT_EXIT(std::exit(scenario_with("PERCH_SIM_MEMORY", "160")), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(std::exit(scenario_with("PERCH_SIM_MEMORY", "1G")), testing::ExitedWithCode(0),
              "^perch-sim: PERCH_SIM_MEMORY: expected a whole number");
}

TEST_F(Process, AForkedChildCannotUseTheDriverAndWritesNoTotals) {
  const auto fork_and_call = [&] {
    scenario();
    if (fork() == 0)
      std::exit(static_cast<int>(cuCtxSynchronize()));
    int status = 0;
    wait(&status);
    return std::filesystem::exists(path) ? -1 : WEXITSTATUS(status);
  };
  EXPECT_EXIT(std::exit(fork_and_call()), testing::ExitedWithCode(static_cast<int>(Status::not_initialized)),
              "perch-sim: cuCtxSynchronize: called in a forked child");
  EXPECT_EQ(written_total("violations"), 1);
}

TEST_F(Process, DeviceAddressesFaultOnTheHost) {
  const auto follow_device_pointer = [] {
    Address data = 0;
    scenario();
    if (cuMemAlloc_v2(&data, 4) == Status::success)
      *reinterpret_cast<volatile int*>(data) = 1;
  };
  EXPECT_DEATH(follow_device_pointer(), "");
}

} // namespace
} // namespace perch::sim
