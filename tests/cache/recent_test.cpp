// What the daemon keeps in memory must never hide a change to the cache.
#include "cache/recent.h"
#include "tests/cache/fixture.h"

#include <filesystem>

namespace perch::test {
namespace {

using Kind = Lookup::Kind;

TEST(Recent, FindsTheLastValueOfEachName) {
  Recent<int> recent(4096);
  for (int value = 0; value < 1000; ++value) // A value that is replaced no longer counts.
    recent.add(value == 0 ? "first" : "other", 100, [&] { return value; });
  EXPECT_THAT(recent.find("first"), testing::Pointee(0));
  EXPECT_THAT(recent.find("other"), testing::Pointee(999));
  EXPECT_FALSE(recent.find("third"));
}

TEST(Recent, StaysWithinItsBudget) {
  Recent<int> recent(4096);
  recent.add("large", 2000, [] { return 1; });
  EXPECT_FALSE(recent.find("large"));

  for (int value = 0; value < 100; ++value) {
    recent.add(std::to_string(value), 900, [&] { return value; });
    int held = 0;
    for (int earlier = 0; earlier <= value; ++earlier)
      held += recent.find(std::to_string(earlier)) ? 1 : 0;
    EXPECT_EQ(held, std::min(value + 1, 4));
    EXPECT_TRUE(recent.find(std::to_string(value)));
  }
}

TEST(Recent, AValueOutlivesItsPlace) {
  Recent<std::string> recent(4096);
  recent.add("name", 100, [] { return std::string(100, 'x'); });
  const auto value = recent.find("name");
  recent.clear();
  EXPECT_FALSE(recent.find("name"));
  EXPECT_THAT(value, testing::Pointee(std::string(100, 'x')));
}

struct AfterAHit : testing::Test, Cache {
  AfterAHit() {
    put("module");
    EXPECT_EQ(find("module"), Kind::hit);
  }
};

TEST_F(AfterAHit, TheNextIsTheSameAndIsCounted) {
  const Lookup again = must(writer->find(key_of("module"), tools));
  EXPECT_EQ(again.artifact, artifact_of("module"));
  EXPECT_EQ(again.compile_microseconds, 1000U);
  must(writer->fold_hits());
  EXPECT_EQ(open().number("SELECT hits FROM artifacts"), 2);
}

TEST_F(AfterAHit, ANewGenerationIsServed) {
  put("module", 10);
  EXPECT_EQ(must(writer->find(key_of("module"), tools)).artifact, artifact_of("module", 10));
}

TEST_F(AfterAHit, OtherToolsMakeItStale) {
  tools.worker = stamp_of(scratch.add("another worker"));
  EXPECT_EQ(find("module"), Kind::stale);
}

TEST_F(AfterAHit, ClearingMakesAMiss) {
  must(writer->clear());
  EXPECT_EQ(find("module"), Kind::miss);
}

TEST_F(AfterAHit, DamageByAnotherProgramIsFound) {
  open().execute("UPDATE contents SET artifact = zeroblob(100)");
  EXPECT_EQ(find("module"), Kind::corrupt);
}

TEST_F(AfterAHit, ADatabaseThatOthersCanWriteIsRefused) {
  for (const std::string& name : {scratch.path(), path})
    std::filesystem::permissions(name, std::filesystem::perms(name == path ? 0666 : 0755));
  EXPECT_FALSE(writer->find(key_of("module"), tools));
  std::filesystem::permissions(path, std::filesystem::perms(0600));
  std::filesystem::permissions(scratch.path(), std::filesystem::perms(0700));
  EXPECT_EQ(find("module"), Kind::hit);
}

TEST_F(AfterAHit, DeletingTheDatabaseMakesAMiss) {
  std::filesystem::remove(path);
  EXPECT_EQ(find("module"), Kind::miss);
}

} // namespace
} // namespace perch::test
