#include "cache/verify.h"
#include "tests/cache/fixture.h"

#include <unistd.h>

#include <fstream>

namespace perch::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = Lookup::Kind;

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::size_t quarter = 200'000; // Four such entries fit a mebibyte, and five do not.

struct Upkeep : testing::Test, Cache {
  std::string held(std::string_view names) const {
    std::string found;
    for (const char name : names)
      if (holds({name}))
        found += name;
    return found;
  }

  void put_each(std::string_view names, std::size_t size = quarter) {
    for (const char name : names)
      put({name}, size);
  }

  /// Overwrites the first page of a table, with no daemon about.
  void wreck(const char* table) {
    const std::int64_t page = open().number("SELECT rootpage FROM sqlite_master WHERE name = ?", table);
    writer.reset();
    std::fstream(path).seekp((page - 1) * 4096) << std::string(4096, 'x');
    restart();
  }
};

TEST_F(Upkeep, TheLeastRecentlyUsedGoFirstWhoeverUsedThem) {
  restart({mebibyte});
  put_each("abcd");
  EXPECT_EQ(find("c"), Kind::hit);
  EXPECT_TRUE(read("b"));
  EXPECT_TRUE(read("a"));
  std::vector<std::string> left;
  for (const char* name : {"e", "f", "g"}) {
    put(name, quarter);
    left.push_back(held("abcdefg"));
  }
  EXPECT_THAT(left, ElementsAre("abce", "abef", "aefg"));
  const CacheUsage usage = writer->usage();
  EXPECT_THAT(usage, testing::FieldsAre(testing::Le(mebibyte), mebibyte, 4, 3, 2, 2000));
  EXPECT_EQ(must(read_totals(scratch.path())).microseconds_saved, 3000);
}

TEST_F(Upkeep, PartsAndSourcesCountAndTuningsStay) {
  restart({mebibyte});
  must(writer->change_tunings({.store = {sample_tuning()}}));
  for (const char* name : {"old", "used"})
    must(writer->store_part({"object", name, std::string(quarter, 'p')}, tools));
  const std::string large_module(quarter, 'm');
  put(large_module);
  put("a", quarter);
  EXPECT_FALSE(must(writer->find_part({"object", "used"}, tools)).bytes.empty());
  put_each("bc");
  EXPECT_TRUE(must(writer->find_part({"object", "old"}, tools)).bytes.empty());
  EXPECT_FALSE(must(writer->find_part({"object", "used"}, tools)).bytes.empty());
  EXPECT_FALSE(holds(large_module));
  EXPECT_EQ(held("abc"), "abc");
  EXPECT_EQ(must(writer->tunings()).size(), 1);
}

TEST_F(Upkeep, ALowerLimitReturnsTheSpaceInSteps) {
  for (int n = 0; n < 300; ++n)
    put(std::to_string(n), 200'000);
  restart({2 * mebibyte});
  EXPECT_GT(bytes_on_disk(), 50 * mebibyte);
  int steps = 0;
  for (; must(writer->maintain()).unfinished; ++steps)
    EXPECT_EQ(find("299"), Kind::hit);
  EXPECT_GT(steps, 10);
  EXPECT_THAT(bytes_on_disk(), testing::AllOf(testing::Gt(mebibyte), testing::Le(2 * mebibyte + 65536)));
  EXPECT_EQ(writer->usage().entries + writer->usage().evictions, 300);
  EXPECT_THAT(must(verify_cache(scratch.path())).database, IsEmpty());
}

TEST_F(Upkeep, AnEntryOverTheLimitEvictsNothing) {
  restart({mebibyte});
  put_each("ab");
  EXPECT_THAT(error_of(try_put({"b"}, mebibyte)), HasSubstr("size limit"));
  const CompileRequest large{std::string(mebibyte, 'm')}; // Its artifact is worth keeping alone.
  must(writer->store({key_of(large.module), {}, tools, artifact_of("small"), 1, &large}));
  EXPECT_EQ(held("ab"), "a");
  EXPECT_TRUE(holds(large.module));
  EXPECT_FALSE(must(writer->source(key_of(large.module))));
}

TEST_F(Upkeep, UsesInTheFutureDoNotLastForEver) {
  put_each("abcd");
  open().execute("UPDATE artifacts SET last_used = last_used + 1000000");
  restart({mebibyte});
  settle(*writer);
  put("e", quarter);
  EXPECT_TRUE(holds("e"));
}

TEST_F(Upkeep, AHitWritesNothingAndWaitsForNoWriter) {
  put("a");
  const std::int64_t before = bytes_on_disk();
  {
    sql::Database database = open();
    const sql::Transaction unfinished(database);
    for (int n = 0; n < 100; ++n)
      EXPECT_EQ(find("a"), Kind::hit);
    EXPECT_EQ(writer->usage().entries, 1);
  }
  EXPECT_EQ(bytes_on_disk(), before);
  writer.reset();
  EXPECT_EQ(must(list_entries(scratch.path(), "")).at(0).hits, 100);
}

TEST_F(Upkeep, HitsOnManyKeysAreAllWrittenDown) {
  for (int n = 0; n < 100; ++n)
    put(std::to_string(n));
  for (int n = 0; n < 100; ++n)
    EXPECT_EQ(find(std::to_string(n)), Kind::hit);
  settle(*writer);
  EXPECT_EQ(open().number("SELECT count(*) FROM artifacts WHERE hits = 1"), 100);
}

TEST_F(Upkeep, TheLogStaysShortUnderReadersThatOverlap) {
  put("read");
  // Each ends its transaction only once the other has begun one, so SQLite alone would never restart the log.
  std::jthread readers([&](const std::stop_token& stop) {
    sql::Database databases[] = {{path, sql::Access::read}, {path, sql::Access::read}};
    databases[1].execute("BEGIN; SELECT count(*) FROM artifacts");
    for (int turn = 0; !stop.stop_requested(); turn ^= 1) {
      databases[turn].execute("BEGIN; SELECT count(*) FROM artifacts");
      databases[turn ^ 1].execute("COMMIT");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  std::int64_t longest = 0;
  for (int n = 0; n < 48; ++n) {
    put(std::to_string(n % 4), mebibyte);
    longest = std::max(longest, size_of(path + "-wal"));
  }
  EXPECT_LT(longest, 24 * mebibyte);
}

TEST_F(Upkeep, AReaderThatNeverEndsCannotFillTheDisk) {
  put("a");
  std::optional<sql::Database> reader(std::in_place, path, sql::Access::read);
  reader->execute("BEGIN; SELECT count(*) FROM artifacts");
  Result<> stored;
  for (int n = 0; stored && n < 100; ++n)
    stored = try_put({std::to_string(n)}, 4 * mebibyte);
  EXPECT_THAT(error_of(stored), HasSubstr("its log is full"));
  EXPECT_LT(size_of(path + "-wal"), longest_log + 5 * mebibyte);
  EXPECT_EQ(find("a"), Kind::hit);
  reader.reset();
  put("b");
  EXPECT_LT(size_of(path + "-wal"), mebibyte);
}

TEST_F(Upkeep, RetiringTakesOnlyWhatAChangedToolMade) {
  const Provenance own = tools;
  for (int n = 0; n < 200; ++n) {
    tools = n % 2 ? foreign_provenance() : own;
    put(std::to_string(n));
  }
  must(writer->store_part({"object", "key", "bytes"}, own));
  scratch.add("ptxas", "upgraded");
  EXPECT_THAT(settle(*writer), HasSubstr("retired 100 artifacts"));
  EXPECT_EQ(writer->usage().entries, 100);
  EXPECT_EQ(open().number("SELECT (SELECT count(*) FROM parts) + (SELECT count(*) FROM toolchains)"), 1);
  tools = {missing_tool, missing_tool, missing_tool, missing_tool};
  EXPECT_EQ(find("1"), Kind::hit);
  EXPECT_TRUE(read("1"));
}

TEST_F(Upkeep, AFailureIsRememberedOnlyAsLongAsItWouldRepeat) {
  const Key key = key_of("a");
  const std::int64_t now = std::time(nullptr);
  must(writer->remember_failure(key, tools, "crash", "it's dead", now + 1000, "120 s"));
  restart();
  EXPECT_EQ(must(writer->find_failure(key, tools, "120 s")).value_or(RememberedFailure()).error, "it's dead");
  EXPECT_FALSE(must(writer->find_failure(key, tools, "240 s")));
  EXPECT_FALSE(must(writer->find_failure(key, foreign_provenance(), "120 s")));
  put("a");
  EXPECT_FALSE(must(writer->find_failure(key, tools, "120 s")));
  must(writer->remember_failure(key, tools, "crash", "", now));
  EXPECT_FALSE(must(writer->find_failure(key, tools)));
}

TEST_F(Upkeep, FailuresAreBounded) {
  const std::int64_t later = std::time(nullptr) + 1000;
  for (int n = 0; n < most_failures + 2; ++n)
    must(writer->remember_failure(std::to_string(n), tools, "crash", "", later + n));
  EXPECT_EQ(open().number("SELECT count(*) FROM failures"), most_failures);
  EXPECT_FALSE(must(writer->find_failure("1", tools)));
  EXPECT_TRUE(must(writer->find_failure("2", tools)));
}

TEST_F(Upkeep, TuningsAreSalvagedFromACorruptDatabase) {
  must(writer->change_tunings({.store = {sample_tuning()}}));
  for (int round = 0; round < 2; ++round) {
    put("a");
    wreck("contents");
    EXPECT_THAT(must(verify_cache(scratch.path())).database, testing::Not(IsEmpty()));
    EXPECT_EQ(find("a"), Kind::miss);
    EXPECT_THAT(settle(*writer), HasSubstr("tunings salvaged: 1"));
    EXPECT_THAT(must(writer->tunings()), ElementsAre(Field(&Tuning::choices, "chunk=4")));
    EXPECT_TRUE(exists(set_aside_path(scratch.path())));
  }
}

TEST_F(Upkeep, ATruncatedDatabaseOrOneThatLostATableIsReplaced) {
  must(writer->change_tunings({.store = {sample_tuning()}}));
  put("a", mebibyte);
  writer.reset();
  ASSERT_EQ(truncate(path.c_str(), mebibyte / 2), 0);
  restart();
  put("b");
  EXPECT_EQ(held("ab"), "b");
  open().execute("DROP TABLE regions");
  put("c");
  EXPECT_EQ(held("abc"), "c");
  EXPECT_EQ(must(writer->tunings()).size(), 1);
}

TEST_F(Upkeep, ADatabaseWithAMangledLayoutIsReplaced) {
  must(writer->change_tunings({.store = {sample_tuning()}}));
  // The first is what restoring a dump gives.
  for (const char* harm :
       {"PRAGMA user_version = 0", "DROP TABLE migrations", "ALTER TABLE regions DROP COLUMN plan",
        "ALTER TABLE artifacts RENAME generation TO x"}) {
    SCOPED_TRACE(harm);
    put("a");
    writer.reset();
    open().execute(harm);
    restart();
    put("b");
    EXPECT_EQ(held("ab"), "b");
    EXPECT_EQ(must(writer->tunings()).size(), 1);
  }
}

TEST_F(Upkeep, VerifyNamesEachKindOfDamageAndRepairRemovesOnlyThat) {
  put_each("abcdef", 0);
  must(writer->store_part({"object", "key", "bytes"}, tools));
  must(writer->change_tunings({.store = {sample_tuning(), sample_tuning("chunk=8", "8x8")}}));
  EXPECT_THAT(must(verify_cache(scratch.path())), testing::FieldsAre(6, 1, 2, IsEmpty(), IsEmpty()));
  sql::Database database = open();
  database.run("UPDATE contents SET artifact = zeroblob(9) WHERE key = ?", key_of("a"));
  database.run("UPDATE contents SET (artifact, checksum) = (x'78', ?) WHERE key = ?",
               row_checksum(key_of("b"), "x"), key_of("b"));
  database.run("DELETE FROM contents WHERE key = ?", key_of("c"));
  database.run("DELETE FROM artifacts WHERE key = ?", key_of("d"));
  database.run("UPDATE sources SET request = x'0a014d' WHERE key = ?", key_of("e"));
  database.execute("UPDATE parts SET part = 'other'; UPDATE tunings SET size_class = '63' WHERE rowid = 1");

  std::map<std::string, std::string> found;
  for (const Damage& damage : must(verify_cache(scratch.path())).rows)
    found[damage.name] = damage.problem;
  EXPECT_EQ(found.size(), 7);
  EXPECT_THAT(found[key_of("a")], HasSubstr("checksum"));
  EXPECT_THAT(found[key_of("b")], HasSubstr("not a Perch artifact"));
  EXPECT_THAT(found[key_of("c")], HasSubstr("missing"));
  EXPECT_THAT(found[key_of("d")], HasSubstr("deleted"));
  EXPECT_THAT(found[key_of("e")], HasSubstr("hash"));

  EXPECT_EQ(must(writer->repair()).removed, 7);
  EXPECT_THAT(must(verify_cache(scratch.path())), testing::FieldsAre(2, 0, 1, IsEmpty(), IsEmpty()));
  EXPECT_EQ(held("abcdef"), "ef");
}

TEST_F(Upkeep, RepairReplacesADatabaseWhoseDamageNoHitWouldMeet) {
  put("a");
  wreck("kernels");
  EXPECT_EQ(find("a"), Kind::hit);
  EXPECT_EQ(must(writer->repair()).set_aside, set_aside_path(scratch.path()));
  EXPECT_THAT(must(verify_cache(scratch.path())).database, IsEmpty());
}

TEST_F(Upkeep, OpenclSourceIsARow) {
  Artifact artifact = sample_artifact();
  artifact.regions[1].opencl.source = "__kernel void step_0() {}";
  must(writer->store({key_of("a"), {}, tools, encode(artifact)}));
  sql::Database database = open();
  sql::Statement row = database.query("SELECT function, source FROM opencl JOIN regions USING (key, region)");
  ASSERT_TRUE(row.step());
  EXPECT_EQ(row.bytes(0) + ": " + row.bytes(1), "_Z4stepPd: __kernel void step_0() {}");
}

} // namespace
} // namespace perch::test
