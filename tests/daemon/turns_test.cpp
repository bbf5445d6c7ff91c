// The queue's rules, with no process, thread or clock.
#include "daemon/service/turns.h"

#include <gmock/gmock.h>

#include <list>

namespace perch::test {
namespace {

using enum Priority;
using testing::HasSubstr;

Client local(const std::string& label, const std::string& user = "uid:1") {
  return {{user, true}, label};
}

Client remote(const std::string& name, const std::string& label = "") {
  return {{name, false}, label};
}

struct Compile : Turns::Claim {
  char name = 0;
};

/// Each compile is named by a letter.
class Queue {
public:
  explicit Queue(unsigned slots, const QueueLimits& limits = {}) : turns(slots, limits) {}

  /// The names of those that were displaced, or the refusal.
  std::string add(std::string_view names, const Client& client, Priority priority = awaited,
                  std::uint64_t bytes = 1) {
    std::string outcome;
    for (const char name : names) {
      Compile& compile = compiles_.emplace_back();
      compile.name = name;
      compile.priority = priority;
      const auto displaced = turns.admit(compile, client, bytes, now);
      if (!displaced)
        return displaced.error();
      for (const Turns::Displaced& other : *displaced) {
        outcome += static_cast<Compile*>(other.claim)->name;
        turns.remove(*other.claim);
      }
      advance();
    }
    return outcome;
  }

  void advance() {
    for (Turns::Claim* claim : turns.start(now))
      started += static_cast<Compile*>(claim)->name;
  }

  void finish(char name) {
    turns.remove((*this)[name]);
    advance();
  }

  void give_way(char name) {
    EXPECT_TRUE((*this)[name].cancel) << name;
    turns.requeue((*this)[name]);
    advance();
  }

  /// With one slot, the order of all the starts.
  std::string finish_all() {
    while (status().compiling)
      finish(started.back());
    return started;
  }

  Compile& operator[](char name) {
    return *std::ranges::find(compiles_.rbegin(), compiles_.rend(), name, &Compile::name);
  }

  DaemonStatus status() const {
    DaemonStatus status;
    turns.describe(status);
    return status;
  }

  Turns turns;
  Turns::Clock::time_point now;
  std::string started;

private:
  std::list<Compile> compiles_;
};

TEST(Order, ClientsTakeTurns) {
  Queue queue(1);
  queue.add("abcd", local("make"));
  queue.add("xy", local("editor"));
  EXPECT_EQ(queue.finish_all(), "axbycd");
}

TEST(Order, LabelsGetACallerNoMoreTurns) {
  Queue queue(1);
  for (const std::string name : {"a", "b", "c", "d"})
    queue.add(name, remote("greedy", name));
  queue.add("xy", remote("modest"));
  EXPECT_EQ(queue.finish_all(), "axbycd");
}

TEST(Order, AFreeSlotGoesToWhoeverHasFewest) {
  Queue queue(3);
  queue.add("abcde", local("make"));
  queue.add("xyz", local("editor"));
  queue.finish('a');
  queue.finish('x');
  EXPECT_EQ(queue.started, "abcxy");
}

TEST(Order, ClientsThatComeAndGoDoNotStarveABacklog) {
  Queue queue(1);
  queue.add("abc", local("make"));
  for (const std::string name : {"1", "2", "3", "4", "5", "6"}) {
    queue.add(name, local(name));
    queue.finish(queue.started.back());
  }
  EXPECT_EQ(queue.started, "a1b23c4");
}

TEST(Order, PrioritiesComeBeforeTurns) {
  Queue queue(1);
  queue.add("ab", local("gone"));
  queue['b'].priority = abandoned;
  queue.add("p", local("prefetch"), prefetch);
  queue.add("xy", local("make"));
  EXPECT_EQ(queue.finish_all(), "axypb");
  EXPECT_FALSE(queue['b'].idle);
  EXPECT_TRUE(queue['p'].idle);
}

TEST(Order, PrefetchesDoNotHoldUpAnAbandonedCompileForEver) {
  Queue queue(1);
  queue.add("ab", local("gone"));
  queue['b'].priority = abandoned;
  queue.add("pqr", local("prefetch"), prefetch);
  queue.finish('a');
  queue.now += Turns::longest_neglect;
  EXPECT_EQ(queue.finish_all(), "apbqr");
}

TEST(Order, AKeyDeepInABacklogIsServedInItsJoinersTurn) {
  Queue queue(1);
  queue.add("abcd", local("make"));
  queue.turns.join(queue['d'], local("editor"), awaited);
  queue.turns.join(queue['d'], local("make"), awaited);
  EXPECT_EQ(queue.finish_all(), "adbc");
  EXPECT_THAT(queue.status().clients, testing::IsEmpty());
}

TEST(GivingWay, AnAbandonedCompileDoesSoOnlyOnce) {
  Queue queue(1);
  queue.add("a", local("host"));
  queue['a'].priority = abandoned;
  queue.add("p", local("prefetch"), prefetch);
  EXPECT_FALSE(queue['a'].cancel);
  queue.add("x", local("make"));
  queue.give_way('a');
  queue.turns.join(queue['a'], local("host"), awaited);
  queue.finish('x');

  queue['a'].priority = abandoned;
  queue.add("y", local("make"));
  queue.turns.join(queue['a'], local("host"), awaited);
  EXPECT_FALSE(queue['a'].cancel);
  EXPECT_EQ(queue.finish_all(), "axayp");
}

TEST(GivingWay, NothingDoesWhileDraining) {
  Queue queue(1);
  queue.add("p", local("prefetch"), prefetch);
  queue.turns.stop_preempting();
  queue.add("x", local("make"));
  EXPECT_FALSE(queue['p'].cancel);
}

TEST(Shares, LocalClientsHaveOneEachAndRemoteCallersOneInAll) {
  Queue queue(1, {.client_share = 2});
  EXPECT_EQ(queue.add("ab", local("make")), "");
  EXPECT_THAT(queue.add("c", local("make")), HasSubstr("share of 2 compiles"));
  EXPECT_EQ(queue.add("de", local("ninja")), "");
  EXPECT_EQ(queue.add("f", remote("ci", "1")) + queue.add("g", remote("ci", "2")), "");
  EXPECT_THAT(queue.add("h", remote("ci", "3")), HasSubstr("share of 2 compiles"));
  queue.finish('a');
  EXPECT_EQ(queue.add("c", local("make")), "");
}

TEST(Shares, AClientsPrefetchesDoNotShutOutItsBuild) {
  Queue queue(1, {.client_share = 3});
  queue.add("a", local("other"));
  queue.add("o", local("other"), prefetch);
  queue.add("pqr", local("shell"), prefetch);
  EXPECT_EQ(queue.add("xy", local("shell")), "rq");
}

TEST(Shares, AFullQueueIsDividedEvenly) {
  Queue queue(1, {.length = 6});
  for (const std::string name : {"a", "b", "c", "d", "e", "f"})
    queue.add(name, local(name, "uid:2"));
  EXPECT_THAT(queue.add("g", local("g", "uid:2")), HasSubstr("limit of 6 compiles"));
  EXPECT_THAT(queue.add("p", local("make"), prefetch), HasSubstr("limit of 6 compiles"));
  EXPECT_EQ(queue.add("xyz", local("make")), "fed");
  EXPECT_THAT(queue.add("w", local("make")), HasSubstr("limit of 6 compiles"));
}

TEST(Shares, BytesAreLimitedAndARefusalDisplacesNobody) {
  constexpr std::uint64_t mebibyte = 1 << 20;
  Queue queue(1, {.bytes = 10 * mebibyte});
  EXPECT_EQ(queue.add("h", local("make"), awaited, 20 * mebibyte), "");
  queue.finish('h');
  queue.add("a", local("make"), awaited, 4 * mebibyte);
  queue.add("pq", local("prefetch"), prefetch, 3 * mebibyte);
  const DaemonStatus before = queue.status();
  EXPECT_EQ(before.queue_bytes, 10 * mebibyte);
  EXPECT_THAT(queue.add("b", local("make"), awaited, 7 * mebibyte), HasSubstr("limit of 10 MiB"));
  EXPECT_EQ(queue.status(), before);
  EXPECT_EQ(queue.add("b", local("make"), awaited, 5 * mebibyte), "qp");
}

TEST(Errands, TheyNeedNoSlotUntilTheyCompile) {
  Queue queue(1);
  queue.turns.allow_errands(2);
  queue.add("ab", local("make"));
  EXPECT_EQ(queue.status().compiling, 0U);
  EXPECT_TRUE(queue.turns.take_slot(queue['a']));
  EXPECT_FALSE(queue.turns.take_slot(queue['b']));
  queue.give_way('b');
  queue.add("c", local("make"));
  EXPECT_EQ(queue.started, "abc");
  queue.finish('a');
  EXPECT_EQ(queue.started, "abcb");
  EXPECT_TRUE(queue.turns.take_slot(queue['b']));
}

} // namespace
} // namespace perch::test
