// Prefetches give way to requests that somebody awaits.
#include "proto/artifact.h"
#include "tests/daemon/fixture.h"

#include <sched.h>
#include <sys/resource.h>

#include <future>

namespace perch::test {
namespace {

using enum CompileStatus;

struct Priority : DaemonTest {
  Priority() { set("PERCH_JOBS", "1"); }

  std::future<CompileReply> begin(const std::string& module, bool prefetch) const {
    return std::async(std::launch::async, [=, this] {
      return compile_through_courier(daemon, {.module = module, .prefetch = prefetch});
    });
  }

  /// The process of the worker that was started in this place, from 1.
  pid_t worker(std::size_t place) const {
    return eventually([&] { return runs().size() >= place; }) ? runs()[place - 1].process : -1;
  }

  bool has_queued(std::uint64_t count) const {
    return eventually([&] { return status().queued == count; });
  }

  static bool is_idle(pid_t process) {
    return sched_getscheduler(process) == SCHED_IDLE && getpriority(PRIO_PROCESS, process) == 19;
  }

  /// Behind the daemon, so that hits come first, but not idle.
  static bool is_ordinary(pid_t process, int levels = 5) {
    return sched_getscheduler(process) == SCHED_BATCH &&
           getpriority(PRIO_PROCESS, process) == std::min(getpriority(PRIO_PROCESS, 0) + levels, 19);
  }
};

TEST_F(Priority, APrefetchRunsIdleAndFillsTheSameKey) {
  auto prefetch = begin("gated", true);
  EXPECT_TRUE(is_idle(worker(1)));
  EXPECT_EQ(status().prefetches, 1U);
  scratch.add("gate");
  EXPECT_EQ(prefetch.get().status, compiled);
  EXPECT_EQ(compile("gated").status, cached);
  EXPECT_EQ(status().prefetches, 0U);
}

TEST_F(Priority, WorkerNiceSaysHowFarAnAwaitedCompileYields) {
  set("PERCH_WORKER_NICE", "12");
  auto awaited = begin("gated", false);
  EXPECT_TRUE(eventually([&] { return is_ordinary(worker(1), 12); }));
  scratch.add("gate");
  EXPECT_EQ(awaited.get().status, compiled);
}

TEST_F(Priority, ItGivesUpItsSlotAndIsStartedAgain) {
  auto prefetch = begin("gated", true);
  const pid_t first = worker(1);
  EXPECT_EQ(compile("awaited").status, compiled);
  EXPECT_FALSE(is_alive(first));
  EXPECT_TRUE(is_idle(worker(3)));
  scratch.add("gate");
  EXPECT_EQ(prefetch.get().status, compiled);
  EXPECT_EQ(status().preempted, 1U);
  EXPECT_EQ(status().failed, 0U);
}

TEST_F(Priority, OnlyAsManyGiveWayAsMust) {
  set("PERCH_JOBS", "2");
  [[maybe_unused]] auto older = begin("gated 1", true);
  const pid_t kept = worker(1);
  EXPECT_EQ(compile("in the free slot").status, compiled);
  [[maybe_unused]] auto newer = begin("gated 2", true);
  const pid_t ended = worker(3);
  EXPECT_EQ(compile("awaited").status, compiled);
  EXPECT_TRUE(is_alive(kept));
  EXPECT_FALSE(is_alive(ended));
  EXPECT_EQ(status().preempted, 1U);
  scratch.add("gate");
}

TEST_F(Priority, JoiningARunningOneRestartsItAtFullPriority) {
  auto prefetch = begin("gated", true);
  const pid_t idle = worker(1);
  auto also_prefetch = begin("gated", true);
  EXPECT_TRUE(eventually([&] { return status().merged == 1; }));
  EXPECT_EQ(status().preempted, 0U);

  auto awaited = begin("gated", false);
  EXPECT_TRUE(is_ordinary(worker(2)));
  EXPECT_FALSE(is_alive(idle));
  scratch.add("gate");
  for (auto* reply : {&prefetch, &also_prefetch, &awaited})
    EXPECT_EQ(must(decode_artifact(reply->get().artifact)).host_ir, "gated");
  EXPECT_EQ(runs().size(), 2U);
}

TEST_F(Priority, AwaitedAndJoinedRequestsPassTheQueue) {
  [[maybe_unused]] auto running = begin("gated", false);
  worker(1);
  auto passed = begin("hang", true);
  ASSERT_TRUE(has_queued(1));
  [[maybe_unused]] auto joined = begin("joined", true);
  ASSERT_TRUE(has_queued(2));
  auto awaited = begin("awaited", false);
  auto joining = begin("joined", false);
  EXPECT_TRUE(has_queued(3) && eventually([&] { return status().prefetches == 1; }));
  scratch.add("gate");
  EXPECT_EQ(awaited.get().status, compiled);
  EXPECT_EQ(joining.get().status, compiled);
  EXPECT_TRUE(is_idle(worker(4)));
  EXPECT_EQ(status().preempted, 0U); // So the one that never ends was the last to start.
  control("stop");
  EXPECT_EQ(passed.get().status, unavailable);
}

TEST_F(Priority, ItStillHasATimeLimit) {
  set("PERCH_TIME_LIMIT", "1");
  EXPECT_THAT(begin("hang", true).get().error, testing::HasSubstr("time limit of 1 s"));
}

} // namespace
} // namespace perch::test
