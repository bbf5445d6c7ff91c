#include "cache/hit_log.h"
#include "support/cache_directory.h"
#include "tests/cache/fixture.h"

#include <filesystem>

namespace perch::test {
namespace {

using testing::HasSubstr;
using Kind = Lookup::Kind;

struct Store : testing::Test {
  void put(const Key& under) { must(writer->store({under, {}, tools, bytes, 1234})); }
  std::optional<std::string> read() { return must(read_cached_artifact(scratch.path(), key)); }
  Kind find() { return must(writer->find(key, tools)).kind; }
  sql::Database open() { return {path, sql::Access::write}; }
  CacheTotals totals() { return must(read_totals(scratch.path())); }

  Scratch scratch;
  std::string path = database_path(scratch.path());
  std::optional<CacheWriter> writer{std::in_place, scratch.path()};
  Provenance tools{stamp_of(scratch.add("the worker size=1")), unwanted_tool, stamp_of(scratch.add("ptxas")),
                   stamp_of(scratch.add("ld"))};
  Key key = compute_key("module", {});
  std::string bytes = encode(sample_artifact());
};

TEST_F(Store, AClientMissesAndCreatesNothing) {
  EXPECT_FALSE(must(read_cached_artifact(scratch / "absent", key)));
  EXPECT_FALSE(read());
  EXPECT_FALSE(exists(scratch / "absent") || exists(path));
}

TEST_F(Store, AClientHitsWithOrWithoutTheWriter) {
  put(key);
  EXPECT_EQ(read(), bytes);
  EXPECT_FALSE(must(read_cached_artifact(scratch.path(), compute_key("other", {}))));
  writer.reset();
  EXPECT_TRUE(exists(path + "-wal"));
  EXPECT_EQ(read(), bytes);
}

TEST_F(Store, AClientHitsInACopyUnderAnyNameWithOrWithoutSideFiles) {
  put(key);
  writer.reset();
  const std::string copy = scratch / "a%41 b?mode=memory#c";
  std::filesystem::create_directory(copy);
  std::filesystem::permissions(copy, std::filesystem::perms::owner_all);
  std::filesystem::copy_file(path, database_path(copy));
  EXPECT_EQ(access_for_reading(copy), sql::Access::read);
  EXPECT_EQ(must(read_cached_artifact(copy, key)), bytes);
  EXPECT_EQ(access_for_reading(copy), sql::Access::glance);
  EXPECT_EQ(must(read_cached_artifact(copy, key)), bytes);
}

TEST_F(Store, AClientIsNotHeldUpByAWrite) {
  put(key);
  sql::Database database = open();
  const sql::Transaction unfinished(database);
  database.execute("DELETE FROM contents");
  EXPECT_EQ(read(), bytes);
}

TEST_F(Store, KernelsAreRows) {
  Artifact artifact = sample_artifact();
  artifact.regions[0].function = "'); DROP TABLE kernels; --";
  bytes = encode(artifact);
  put(key);
  sql::Database database = open();
  sql::Statement row = database.query("SELECT function, ptx, block_x * block_y * block_z "
                                      "FROM kernels JOIN regions USING (key, region) WHERE name = 'gemm_0'");
  ASSERT_TRUE(row.step());
  EXPECT_EQ(row.bytes(0), artifact.regions[0].function);
  EXPECT_EQ(row.bytes(1), artifact.regions[0].ptx);
  EXPECT_EQ(row.number(2), 256);
}

TEST_F(Store, ACorruptRowIsRefusedAndReplaced) {
  put(key);
  open().execute("UPDATE contents SET artifact = substr(artifact, 1, 100)");
  EXPECT_THAT(error_of(read_cached_artifact(scratch.path(), key)), HasSubstr("corrupt"));
  EXPECT_EQ(find(), Kind::corrupt);
  put(key);
  EXPECT_EQ(read(), bytes);
  EXPECT_EQ(must(list_entries(scratch.path(), key)).at(0).generation, 2);
  EXPECT_EQ(totals().kernels, 2);
}

TEST_F(Store, AnotherKeysRowIsRefused) {
  put(key);
  put("other");
  open().execute("UPDATE contents SET (checksum, artifact) = "
                 "(SELECT checksum, artifact FROM contents WHERE key = 'other')");
  EXPECT_EQ(find(), Kind::corrupt);
}

TEST_F(Store, ARowDeletedByHandCanBeStoredAgain) {
  put(key);
  open().execute("DELETE FROM artifacts");
  EXPECT_FALSE(read());
  put(key);
  EXPECT_EQ(read(), bytes);
}

TEST_F(Store, ACorruptDatabaseIsSetAside) {
  must(write_file(path, std::string(8192, 'x')));
  EXPECT_THAT(error_of(read_cached_artifact(scratch.path(), key)), HasSubstr("not a database"));
  put(key);
  EXPECT_EQ(read(), bytes);
  EXPECT_TRUE(exists(path + ".corrupt"));
}

TEST_F(Store, ADeletedDatabaseIsStartedAgain) {
  put("other");
  remove_tree(path);
  put(key);
  EXPECT_EQ(read(), bytes);
  EXPECT_EQ(totals().artifacts, 1);
}

TEST_F(Store, ANewerSchemaIsLeftAlone) {
  open().execute("PRAGMA user_version = 99");
  const std::string before = must(read_file(path));
  EXPECT_THAT(error_of(read_cached_artifact(scratch.path(), key)), HasSubstr("schema 99"));
  EXPECT_THAT(error_of(writer->store({key, {}, tools, bytes})), HasSubstr("schema 99"));
  EXPECT_THAT(error_of(writer->clear()), HasSubstr("schema 99"));
  EXPECT_EQ(must(read_file(path)), before);
}

TEST_F(Store, AClientRefusesWhatOthersCanWrite) {
  put(key);
  for (const std::string& opened : {scratch.path(), path}) {
    chmod(opened.c_str(), 0777);
    EXPECT_THAT(error_of(read_cached_artifact(scratch.path(), key)), HasSubstr("not private"));
    chmod(opened.c_str(), 0700);
  }
}

TEST_F(Store, ChangingAToolRetiresItsRowsAlone) {
  put(key);
  tools.ptxas = stamp_of(scratch.add("another ptxas"));
  put("other");
  EXPECT_EQ(find(), Kind::stale);
  EXPECT_EQ(settle(*writer), "");
  scratch.add("ptxas", "upgraded");
  EXPECT_FALSE(read());
  EXPECT_THAT(settle(writer.emplace(scratch.path())), HasSubstr("retired 1 "));
  EXPECT_EQ(find(), Kind::miss);
  EXPECT_EQ(totals().kernels, 2);
}

TEST_F(Store, AClientMissesOnceAMissingToolIsThere) {
  const ScopedVariable libdevice("PERCH_LIBDEVICE", scratch / "libdevice");
  tools.libdevice = missing_tool;
  put(key);
  EXPECT_TRUE(read());
  scratch.add("libdevice");
  EXPECT_FALSE(read());
  tools.libdevice = unwanted_tool;
  put(key);
  EXPECT_TRUE(read());
}

TEST_F(Store, HitsCountOnceBeforeAndAfterFolding) {
  put(key);
  read();
  read();
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(totals().direct_hits, 2);
    EXPECT_EQ(totals().microseconds_saved, 2 * 1234);
    EXPECT_EQ(writer->usage().direct_hits, 2);
    EXPECT_EQ(must(list_entries(scratch.path(), "")).at(0).hits, 2);
    must(writer->fold_hits());
  }
  EXPECT_TRUE(peek_hits(scratch.path()).empty());
}

TEST_F(Store, TheHitLogIsBoundedAndMayBeTorn) {
  put(key);
  const std::string log = key + " 12x\n\n" + key + " 7\n" + std::string(hit_log_limit, 'x');
  scratch.add("hits.log", log);
  EXPECT_TRUE(read());
  EXPECT_EQ(must(read_file(scratch / "hits.log")).size(), log.size());
  EXPECT_EQ(totals().direct_hits, 1);
}

TEST_F(Store, TheLongestPathWorksAndALongerOneIsNamed) {
  std::string directory = real_path(scratch.path());
  while (longest_directory - directory.size() > 200)
    directory += "/" + std::string(100, 'x');
  directory += "/";
  directory.resize(longest_directory, 'y');
  must(create_cache_directory(directory));
  must(CacheWriter(directory).store({key, {}, tools, bytes, 1}));
  EXPECT_EQ(must(read_cached_artifact(directory, key)), bytes);

  must(create_cache_directory(directory + "y"));
  EXPECT_THAT(error_of(read_totals(directory + "y")), HasSubstr("set PERCH_CACHE_DIR to a shorter one"));
}

TEST_F(Store, ClearingReturnsTheSpace) {
  bytes = encode(Artifact{.native = std::string(2 << 20, 'x')});
  put(key);
  EXPECT_EQ(must(writer->clear()).artifacts, 1);
  EXPECT_FALSE(read());
  struct stat database{};
  struct stat log{};
  ASSERT_EQ(stat(path.c_str(), &database) | stat((path + "-wal").c_str(), &log), 0);
  EXPECT_LT(database.st_size + log.st_size, 128 << 10);
}

} // namespace
} // namespace perch::test
