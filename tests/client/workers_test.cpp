// The process's own crew, on oneTBB, and the limits on it.
#include "client/cpu/quota.h"
#include "client/cpu/scratch.h"
#include "client/cpu/workers.h"
#include "client/guest/process.h"
#include "support/files.h"
#include "tests/client/parts/loops.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cfenv>

namespace perch::cpu {
namespace {

struct Hired {
  explicit Hired(std::uint32_t threads = 2) {
    if (Crew* const crew = find_crew(false))
      team.hire(*crew, threads, habits);
  }
  const Habits habits = own_habits();
  Team team;
};

bool two_threads_come() {
  const Hired hired;
  return hired.team.threads == 2 && sample::on_every_thread(hired.team, [](std::uint64_t) {});
}

class Workers : public testing::Test {
protected:
  void SetUp() override {
    watch_for_fork();
    if (threads_allowed(own_habits(), {}) < 2 && why_no_threads().empty())
      GTEST_SKIP() << "there is one processor";
  }
};

TEST_F(Workers, ComeBeforeAndAfterTheLibraryIsLoaded) {
  EXPECT_TRUE(two_threads_come());
  ASSERT_NE(find_crew(true), nullptr) << why_no_threads();
  std::this_thread::sleep_for(std::chrono::milliseconds(5)); // For the first helper to leave.
  EXPECT_TRUE(two_threads_come());
}

TEST_F(Workers, RunInTheCallersModeAndTakeOnlyFaults) {
  for (const int mode : {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    const Hired hired;
    Habits seen;
    sigset_t blocked;
    ASSERT_TRUE(sample::on_every_thread(hired.team, [&](std::uint64_t worker) {
      if (worker == 1) {
        seen = own_habits();
        pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
      }
    }));
    constexpr unsigned flags = 0x3f;
    EXPECT_EQ(seen.mxcsr & ~flags, hired.habits.mxcsr & ~flags);
    EXPECT_EQ(seen.x87, hired.habits.x87);
    EXPECT_TRUE(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGALRM) &&
                sigismember(&blocked, SIGUSR1));
    EXPECT_FALSE(sigismember(&blocked, SIGSEGV));
  }
}

TEST_F(Workers, KeepToTheCallersProcessorsAndLimits) {
  EXPECT_EQ(threads_allowed(own_habits(), {0, 1}), 1U);
  EXPECT_EQ(threads_allowed(own_habits(), {2, 0}), 2U);

  Habits pinned = own_habits();
  CPU_ZERO(&pinned.processors);
  CPU_SET(sched_getcpu(), &pinned.processors);
  EXPECT_EQ(threads_allowed(pinned, {}), 1U);
  Team team;
  team.hire(*find_crew(true), 2, pinned);
  Habits seen;
  ASSERT_TRUE(sample::on_every_thread(team, [&](std::uint64_t worker) {
    if (worker == 1)
      seen = own_habits();
  }));
  EXPECT_TRUE(CPU_EQUAL(&seen.processors, &pinned.processors));
}

TEST_F(Workers, ServeManyHostThreadsAtOnce) {
  std::atomic<int> right = 0;
  std::vector<std::thread> callers(8);
  for (std::thread& caller : callers)
    caller = std::thread([&] {
      for (int call = 0; call < 200; ++call) {
        Scratch scratch;
        ASSERT_TRUE(scratch.take(8, 8));
        const Hired hired;
        *static_cast<int*>(scratch.memory()) = call;
        right += sample::steps_right(hired.team, 10) && *static_cast<int*>(scratch.memory()) == call ? 1 : 0;
      }
    });
  for (std::thread& caller : callers)
    caller.join();
  EXPECT_EQ(right, 8 * 200);
}

TEST_F(Workers, SurviveAForkInTheMiddleOfACall) {
#ifdef PERCH_FINDS_RACES
  GTEST_SKIP() << "ThreadSanitizer cannot follow threads in the child of a process with threads";
#endif
  std::atomic<bool> done = false;
  std::thread busy([&] {
    while (!done)
      EXPECT_TRUE(sample::steps_right(Hired().team, 100));
  });
  for (int i = 0; i < 10; ++i) {
    const pid_t child = fork();
    if (child == 0)
      _exit(two_threads_come() && sample::steps_right(Hired().team, 100) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
  busy.join();
  EXPECT_TRUE(two_threads_come());
}

TEST(Scratches, AreBoundedAndUsedAgain) {
  constexpr std::uint64_t megabyte = 1U << 20;
  const auto was_used = [](std::uint64_t bytes) {
    Scratch scratch;
    EXPECT_TRUE(scratch.take(bytes, bytes));
    return std::exchange(static_cast<char*>(scratch.memory())[bytes - 1], 1) == 1;
  };
  EXPECT_FALSE(was_used(3 * megabyte));
  EXPECT_TRUE(was_used(3 * megabyte));
  EXPECT_FALSE(was_used(62 * megabyte)); // The first makes room for this one.
  EXPECT_FALSE(was_used(3 * megabyte));
  EXPECT_FALSE(was_used(65 * megabyte));
  EXPECT_FALSE(was_used(65 * megabyte));
  EXPECT_TRUE(Scratch().take(0, 0));
  EXPECT_FALSE(Scratch().take(megabyte + 1, megabyte));
  EXPECT_FALSE(Scratch().take(std::uint64_t{1} << 60, UINT64_MAX));
}

class Quotas : public testing::Test {
protected:
  Quotas() {
    for (const char* name : {"/top", "/top/a", "/top/a/b"})
      mkdir((folder.path() + name).c_str(), 0700);
  }

  void put(const std::string& name, const std::string& text) {
    ASSERT_TRUE(write_file(folder.path() + name, text));
  }
  void mount(const std::string& root, const std::string& kind) {
    put("/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n36 22 0:30 " + root + " " + folder.path() +
                          "/top rw,nosuid shared:9 - " + kind + "\n");
  }
  std::optional<std::uint32_t> quota() const { return processor_quota(folder.path()); }

  TemporaryFolder folder = TemporaryFolder::create().value();
};

TEST_F(Quotas, OfVersion2AreTheLeastOnTheWayUp) {
  EXPECT_EQ(quota(), std::nullopt);
  mount("/", "cgroup2 cgroup2 rw,nsdelegate");
  put("/cgroup", "0::/a/b\n");
  put("/top/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  put("/top/a/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota(), 3U);
  put("/top/a/b/cpu.max", "200000 100000\n");
  EXPECT_EQ(quota(), 2U);
  put("/top/cpu.max", "1000 100000\n");
  EXPECT_EQ(quota(), 1U);
}

TEST_F(Quotas, OfVersion1AreFoundBelowAContainersRoot) {
  mount("/docker/x", "cgroup cgroup rw,cpu,cpuacct");
  put("/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/x/a\n0::/\n");
  for (const std::string group : {"/top", "/top/a"}) {
    put(group + "/cpu.cfs_period_us", "100000\n");
    put(group + "/cpu.cfs_quota_us", "-1\n");
  }
  EXPECT_EQ(quota(), std::nullopt);
  put("/top/cpu.cfs_quota_us", "800000\n");
  EXPECT_EQ(quota(), 8U);
  put("/top/a/cpu.cfs_quota_us", "400000\n");
  EXPECT_EQ(quota(), 4U);
  mount("/docker/x", "cgroup cgroup rw,cpuset");
  EXPECT_EQ(quota(), std::nullopt);
}

} // namespace
} // namespace perch::cpu
