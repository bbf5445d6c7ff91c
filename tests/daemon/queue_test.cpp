// Limits, turns, remembered failures and draining, through a real perchd.
#include "daemon/rpc/connection.h"
#include "daemon/rpc/socket.h"
#include "proto/frame.h"
#include "proto/reasons.h"
#include "tests/daemon/fixture.h"

#include <csignal>
#include <filesystem>
#include <future>

namespace perch::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using enum CompileStatus;

struct OneWorker : DaemonTest {
  OneWorker() { set("PERCH_JOBS", "1"); }

  /// As a host does. Closing the descriptor is the host's exit.
  Descriptor send(const std::string& module, const std::string& client = "", bool prefetch = false) const {
    DaemonAddress address = daemon;
    set_variable(address.environment, "PERCH_CLIENT", client);
    Descriptor courier = must(start_courier(address));
    must(write_frame(courier.get(), encode(CompileRequest{.module = module, .prefetch = prefetch})));
    return courier;
  }

  /// Returns once the daemon has the request.
  Descriptor enqueue(const std::string& module, const std::string& client = "", bool prefetch = false) const {
    const std::uint64_t before = status().requests;
    Descriptor courier = send(module, client, prefetch);
    EXPECT_TRUE(eventually([&] { return status().requests > before; }));
    return courier;
  }

  static CompileReply reply_to(const Descriptor& courier) {
    return must(read_frame(courier.get()).and_then(decode_reply));
  }

  bool has_run(std::size_t count) const {
    return eventually([&] { return runs().size() == count; });
  }

  Descriptor connect() const { return must(rpc::connect_to(rpc::socket_path(daemon.cache_directory))); }
};

using Limit = OneWorker;
using Turn = OneWorker;
using Failure = OneWorker;
using Drain = OneWorker;

TEST_F(Limit, AFullQueueRefusesOnlyNewCompilesAndOnlyForNow) {
  set("PERCH_QUEUE_LENGTH", "2");
  compile("early");
  const std::array held{enqueue("gated 1"), enqueue("gated 2")};
  const CompileReply refused = compile("late");
  EXPECT_EQ(refused.status, unavailable);
  EXPECT_EQ(refused.reason, reasons::busy);
  EXPECT_THAT(refused.error, HasSubstr("limit of 2 compiles (queue-length)"));
  EXPECT_EQ(compile("early").status, cached);
  const Descriptor joined = enqueue("gated 2");

  scratch.add("gate");
  EXPECT_EQ(reply_to(joined).status, compiled);
  EXPECT_EQ(compile("late").status, compiled);
  EXPECT_THAT(status().failures, ElementsAre(FailureCount{"busy", 1}));
}

TEST_F(Limit, AClientPastItsShareLeavesRoomForOthers) {
  set("PERCH_CLIENT_SHARE", "2");
  const std::array held{enqueue("gated", "make"), enqueue("prefetched", "make", true)};
  const Descriptor awaited = enqueue("awaited", "make");
  const CompileReply displaced = reply_to(held[1]);
  EXPECT_EQ(displaced.reason, reasons::busy);
  EXPECT_THAT(displaced.error, HasSubstr("took this one's place"));
  EXPECT_THAT(reply_to(send("one more", "make")).error, HasSubstr("share of 2 compiles (client-share)"));
  const Descriptor other = enqueue("one more", "editor");
  scratch.add("gate");
  EXPECT_EQ(reply_to(awaited).status, compiled);
  EXPECT_EQ(reply_to(other).status, compiled);
}

TEST_F(Limit, SizesAreNamed) {
  set("PERCH_MODULE_SIZE", "2");
  set("PERCH_QUEUE_SIZE", "1");
  const CompileReply refused = compile(std::string((2 << 20) + 1, 'm'));
  EXPECT_EQ(refused.status, rejected);
  EXPECT_EQ(refused.reason, reasons::too_large);
  EXPECT_THAT(refused.error, HasSubstr("2 MiB (module-size)"));
  EXPECT_EQ(compile(std::string(2 << 20, 'm')).status, compiled);
  const Descriptor held = enqueue("gated");
  EXPECT_THAT(compile(std::string(1 << 20, 'm')).error, HasSubstr("1 MiB (queue-size)"));
}

TEST_F(Turn, ACrowdCausesOneCompileAndCostsNoThreads) {
  compile("first");
  const std::string tasks = "/proc/" + std::to_string(status().process) + "/task";
  const auto threads = [&] { return std::distance(std::filesystem::directory_iterator(tasks), {}); };
  const auto before = threads();
  std::vector<std::future<std::string>> artifacts(64);
  for (auto& artifact : artifacts)
    artifact = std::async(std::launch::async, [&] {
      return rpc::Connection(connect()).compile({"gated"}).value_or(rpc::KeyedReply()).reply.artifact;
    });
  EXPECT_TRUE(eventually([&] { return status().waiting_calls == 64; }));
  EXPECT_LT(threads(), before + 16);
  scratch.add("gate");
  const std::string expected = compile("gated").artifact;
  for (auto& artifact : artifacts)
    EXPECT_EQ(artifact.get(), expected);
  EXPECT_EQ(runs().size(), 2U);
  EXPECT_EQ(status().waiting_calls, 0U);
}

TEST_F(Turn, RequestsThatRaceWithAStoreDoNotCompileAgain) {
  compile("first");
  constexpr unsigned keys = 20;
  std::vector<std::future<void>> askers(4);
  for (unsigned asker = 0; asker < askers.size(); ++asker)
    askers[asker] = std::async(std::launch::async, [&, asker] {
      rpc::Connection connection(connect());
      for (unsigned key = 0; key < keys; ++key) {
        std::this_thread::sleep_for(std::chrono::microseconds(key * asker * 100));
        EXPECT_TRUE(connection.compile({std::to_string(key)}));
      }
    });
  askers.clear();
  EXPECT_EQ(runs().size(), 1 + keys);
}

TEST_F(Turn, ABuildsBacklogDoesNotHoldUpAnotherClient) {
  const std::array build{enqueue("gated", "make"), enqueue("hang", "make")};
  const Descriptor other = enqueue("other");
  const DaemonStatus now = status();
  ASSERT_EQ(now.clients.size(), 2U);
  EXPECT_EQ(now.clients[0],
            (ClientLoad{"uid:" + std::to_string(geteuid()), "make", 1, 1, 0, 0, now.clients[0].bytes}));
  EXPECT_EQ(now.clients[1].client, "session:" + std::to_string(getsid(0)));
  scratch.add("gate");
  EXPECT_EQ(reply_to(other).status, compiled);
  EXPECT_EQ(status().failed, 0U);
}

TEST_F(Turn, WhatNobodyAwaitsDropsToTheLowestAndRisesAgain) {
  const Descriptor running = enqueue("gated");
  enqueue("hang");
  enqueue("wanted again");
  ASSERT_TRUE(eventually([&] { return status().queued_abandoned == 2; }));
  const Descriptor prefetched = enqueue("prefetched", "", true);
  const Descriptor again = enqueue("wanted again");
  const DaemonStatus now = status();
  EXPECT_EQ(std::tuple(now.queued_awaited, now.queued_prefetches, now.queued_abandoned), std::tuple(1, 1, 1));
  scratch.add("gate");
  EXPECT_EQ(reply_to(again).status, compiled);
  EXPECT_EQ(reply_to(prefetched).status, compiled);
  EXPECT_TRUE(has_run(4));
  EXPECT_EQ(status().failed + status().preempted, 0U); // So the one that never ends was the last to start.
}

TEST_F(Turn, AShortLivedHostsCompileIsRestartedOnceAtMost) {
  const auto come_and_go = [&] {
    enqueue("gated");
    EXPECT_TRUE(eventually([&] { return status().waiting_calls == 0; }));
  };
  come_and_go();
  ASSERT_TRUE(has_run(1));
  EXPECT_EQ(compile("awaited").status, compiled);
  ASSERT_TRUE(has_run(3));
  come_and_go();
  const Descriptor patient = enqueue("also awaited");
  scratch.add("gate");
  EXPECT_EQ(reply_to(patient).status, compiled);
  EXPECT_TRUE(is_stored("gated"));
  EXPECT_EQ(status().preempted, 1U);
}

TEST_F(Failure, ACrashIsRememberedUntilTheCacheIsCleared) {
  const CompileReply first = compile("crash");
  control("stop");
  const CompileReply second = compile("crash");
  EXPECT_EQ(second.status, failed);
  EXPECT_EQ(second.reason, reasons::crash);
  EXPECT_THAT(second.error, AllOf(HasSubstr(first.error), HasSubstr("remembered")));
  EXPECT_EQ(runs().size(), 1U);
  EXPECT_EQ(status().remembered, 1U);
  control("clear");
  compile("crash");
  EXPECT_EQ(runs().size(), 2U);
}

TEST_F(Failure, OtherToolsOrLimitsGetAnotherTry) {
  set("PERCH_PTXAS", scratch.add("ptxas"));
  set("PERCH_MEMORY_LIMIT", "64");
  EXPECT_EQ(compile("hog").reason, reasons::memory_limit);
  EXPECT_THAT(compile("hog").error, HasSubstr("remembered"));
  scratch.add("ptxas", "upgraded");
  compile("hog");
  EXPECT_EQ(runs().size(), 2U);
  control("stop");
  set("PERCH_MEMORY_LIMIT", "65");
  EXPECT_THAT(compile("hog").error, HasSubstr("65 MiB"));
}

TEST_F(Failure, ItIsForgottenInTime) {
  set("PERCH_REMEMBER_FAILURES", "1");
  EXPECT_TRUE(eventually([&] { return compile("crash").status == failed && runs().size() == 2; }));
}

TEST_F(Failure, ATimeOutIsRememberedUnlessItWasInTheIdleClass) {
  set("PERCH_TIME_LIMIT", "0.3");
  EXPECT_EQ(reply_to(send("hang", "", true)).reason, reasons::time_limit);
  EXPECT_EQ(compile("hang").reason, reasons::time_limit);
  EXPECT_EQ(status().remembered, 0U);
  EXPECT_EQ(compile("hang").reason, reasons::time_limit);
  EXPECT_EQ(status().remembered, 1U);
}

TEST_F(Failure, AKillOrAStopIsNotTheModulesFault) {
  const Descriptor killed = send("gated");
  ASSERT_TRUE(has_run(1));
  kill(static_cast<pid_t>(runs()[0].process), SIGKILL);
  EXPECT_EQ(reply_to(killed).reason, reasons::killed);
  const Descriptor stopped = send("gated");
  ASSERT_TRUE(has_run(2));
  control("stop");
  EXPECT_EQ(reply_to(stopped).reason, reasons::stopped);
  scratch.add("gate");
  EXPECT_EQ(compile("gated").status, compiled);
}

TEST_F(Drain, WhatIsRunningOrAwaitedIsStoredAndNothingElse) {
  compile("early");
  const std::array kept{enqueue("gated"), enqueue("awaited")};
  const Descriptor dropped = enqueue("prefetched", "", true);
  const auto process = static_cast<pid_t>(status().process);
  kill(process, SIGTERM);
  EXPECT_EQ(reply_to(dropped).reason, reasons::stopped);
  EXPECT_TRUE(status().draining);
  for (const char* module : {"early", "late"}) {
    const auto refused = rpc::Connection(connect()).compile({module});
    EXPECT_TRUE(!refused && refused.error().daemon_left) << module;
  }

  scratch.add("gate");
  for (const Descriptor& courier : kept)
    EXPECT_EQ(reply_to(courier).status, compiled);
  EXPECT_TRUE(eventually([&] { return !is_alive(process); }));
  EXPECT_TRUE(is_stored("gated") && is_stored("awaited"));
  EXPECT_EQ(runs().size(), 3U);
}

} // namespace
} // namespace perch::test
