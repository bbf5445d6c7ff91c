// The crew, with plain threads for helpers, so that there can be more of them than processors.
#include "tests/client/parts/loops.h"

#include <gtest/gtest.h>

#include <set>

namespace perch::cpu {
namespace {

using sample::for_each;

std::atomic<int> helpers = 0;

bool summon_thread(Crew& crew, std::uint32_t seat) {
  ++helpers;
  std::thread([&crew, seat] {
    crew.serve(seat);
    --helpers;
  }).detach();
  return true;
}

struct Piece {
  std::int64_t first;
  std::int64_t end;
  auto operator<=>(const Piece&) const = default;
};

class Crews : public testing::Test {
protected:
  static constexpr std::uint32_t threads = 5;

  Crews() { team.hire(crew, threads, habits); }

  /// Idle helpers must leave of their own accord.
  void TearDown() override {
    team.dismiss();
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(10);
    while (helpers > 0 && Clock::now() < deadline)
      std::this_thread::yield();
    ASSERT_EQ(helpers, 0);
  }

  /// In order.
  std::vector<Piece> pieces_of(std::int64_t count, Dealing dealing, std::int64_t chunk) {
    std::array<std::vector<Piece>, threads> own;
    const auto note = [&](std::int64_t first, std::int64_t end, std::uint64_t worker) {
      own.at(worker).push_back({first, end});
    };
    for_each(team, count, note, dealing, chunk);
    std::multiset<Piece> all;
    for (const std::vector<Piece>& some : own)
      all.insert(some.begin(), some.end());
    return {all.begin(), all.end()};
  }

  std::vector<std::int64_t> lengths_of(std::int64_t count, Dealing dealing, std::int64_t chunk) {
    std::vector<std::int64_t> lengths;
    for (const Piece& piece : pieces_of(count, dealing, chunk))
      lengths.push_back(piece.end - piece.first);
    return lengths;
  }

  const Habits habits = own_habits();
  Crew crew;
  Team team;
};

TEST_F(Crews, RunEveryIterationOnce) {
  crew.open(summon_thread);
  for (const Dealing dealing : {Dealing::automatic, Dealing::fixed, Dealing::dynamic, Dealing::guided})
    for (const std::int64_t count : {-3L, 0L, 1L, 2L, 4L, 5L, 6L, 81L, 1000L, INT64_MAX})
      for (const std::int64_t chunk : {0L, count / 7, count / 2 + 1, INT64_MAX}) {
        std::int64_t next = 0;
        for (const Piece& piece : pieces_of(count, dealing, chunk)) {
          ASSERT_EQ(piece.first, next);
          ASSERT_GT(piece.end, piece.first);
          next = piece.end;
        }
        ASSERT_EQ(next, std::max(count, 0L));
      }
}

TEST_F(Crews, HonourDealingAndChunk) {
  crew.open(summon_thread);
  using Lengths = std::vector<std::int64_t>;
  EXPECT_EQ(lengths_of(23, Dealing::fixed, 0), Lengths({5, 5, 5, 4, 4}));
  EXPECT_EQ(lengths_of(23, Dealing::fixed, 3), Lengths({3, 3, 3, 3, 3, 3, 3, 2}));
  EXPECT_EQ(lengths_of(23, Dealing::dynamic, 10), Lengths({10, 10, 3}));
  EXPECT_EQ(lengths_of(100, Dealing::guided, 8), Lengths({10, 9, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 1}));
}

TEST_F(Crews, TakeOverTheShareOfAThreadThatIsHeldUp) {
  crew.open(summon_thread);
  constexpr std::int64_t count = 8000;
  std::atomic<std::int64_t> done = 0;
  std::int64_t held = 0;
  for_each(team, count, [&](std::int64_t first, std::int64_t end, std::uint64_t) {
    done += end - first;
    if (first == 0)
      for (held = end; done < count;)
        std::this_thread::yield();
  });
  EXPECT_LE(held, count / threads / 8);
}

TEST_F(Crews, OrderOneLoopBeforeTheNext) {
  crew.open(summon_thread);
  ASSERT_TRUE(sample::on_every_thread(team, [](std::uint64_t) {}));
  EXPECT_TRUE(sample::steps_right(team, 5000));
  EXPECT_EQ(team.dismiss(), threads);
}

TEST_F(Crews, FinishWhenNoHelperEverComes) {
  EXPECT_TRUE(sample::steps_right(team, 3));
  crew.open([](Crew&, std::uint32_t) -> bool { throw std::bad_alloc(); });
  EXPECT_TRUE(sample::steps_right(team, 3));
  crew.open([](Crew&, std::uint32_t) { return true; });
  EXPECT_TRUE(sample::steps_right(team, 3));
  EXPECT_EQ(team.dismiss(), 1U);
}

TEST_F(Crews, LetHelpersJoinALoopThatHasBegun) {
  EXPECT_TRUE(sample::on_every_thread(team, [&](std::uint64_t worker) {
    if (worker == 0)
      crew.open(summon_thread);
  }));
}

TEST_F(Crews, ComeBackAfterAPauseAndWakeACallerThatSleeps) {
  crew.open(summon_thread);
  for (int microseconds = 0; microseconds < 600; microseconds += 20) {
    const auto pause = [&] { std::this_thread::sleep_for(std::chrono::microseconds(microseconds)); };
    pause();
    ASSERT_TRUE(sample::on_every_thread(team, [](std::uint64_t) {}));
    for_each(team, threads, [&](std::int64_t, std::int64_t, std::uint64_t) { pause(); });
  }
}

TEST_F(Crews, ServeOneCallAtATime) {
  Team second;
  second.hire(crew, 2, habits);
  EXPECT_EQ(second.threads, 1U);
  EXPECT_TRUE(sample::steps_right(second, 3));
  team.dismiss();
  second.hire(crew, 2, habits);
  EXPECT_EQ(second.threads, 2U);
}

} // namespace
} // namespace perch::cpu
