#include "cache/migrations.h"
#include "cache/verify.h"
#include "tests/cache/fixture.h"
#include "tests/cache/released_layouts.h"

#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace perch::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// As the released daemon stores an entry: by position.
void insert_as_released(sql::Database& database, const std::string& module) {
  const Key key = Cache::key_of(module);
  const std::string bytes = Cache::artifact_of(module);
  database.run("INSERT INTO artifacts VALUES (?, 3, 1, 'sm_70', 'x86-64', 'force', 9, 8, 7, 6, 5)", key);
  database.run("INSERT INTO contents VALUES (?, ?, ?)", key, row_checksum(key, bytes), sql::Blob{bytes});
  database.run("INSERT INTO regions VALUES (?, 0, 'gemm', 'gemm.c', 14, 'plan', 'ptx')", key);
  database.run("INSERT INTO kernels VALUES (?, 0, 0, 'k', 2, 32, 8, 1, 7)", key);
}

/// Makes the first `layouts` of the released ones, with a row in every table, and names those tables.
std::vector<std::string> make_released(const Cache& cache, std::size_t layouts) {
  if (layouts == 0)
    return {};
  sql::Database database = cache.open();
  for (const char* layout : std::span(released_layouts).first(layouts))
    database.execute(layout);
  const auto& [worker, libdevice, ptxas, linker] = cache.tools;
  database.run("INSERT INTO toolchains VALUES (1, ?, ?, ?, ?)", worker, libdevice, ptxas, linker);
  insert_as_released(database, "old");
  database.run("INSERT INTO counters VALUES ('compiles', 3)");
  if (layouts > 1) {
    const std::string nest = sample_tuning().nest;
    database.run(
        "INSERT INTO tunings VALUES (?, 'cpu', 'a CPU', '64x64', '', 'chunk=4', 'won', 'f', 3, 2, 1)", nest);
    database.run("INSERT INTO nests VALUES (?, 0, ?)", Cache::key_of("old"), nest);
    database.run("INSERT INTO sources VALUES (?, '', ?)", Cache::key_of("old"),
                 sql::Blob{encode(CompileRequest{"old"})});
  }
  if (const Key part = part_key({"object", "key"}, cache.tools); layouts > 2)
    database.run("INSERT INTO parts VALUES (?, 'object', 1, 7, ?, x'70')", part, row_checksum(part, "p"));
  std::vector<std::string> tables;
  for (auto row = database.query("SELECT name FROM sqlite_master WHERE type = 'table'"); row.step();)
    tables.push_back(row.bytes(0));
  return tables;
}

std::string schema_of(sql::Database database) {
  std::string text = std::to_string(database.number("PRAGMA user_version")) + " " +
                     std::to_string(database.number("PRAGMA auto_vacuum"));
  for (auto row = database.query("SELECT sql FROM sqlite_master ORDER BY name"); row.step();)
    text += row.bytes(0) + "\n";
  return text;
}

std::string rows_of(sql::Database database, const std::vector<std::string>& tables) {
  std::string text;
  for (const std::string& table : tables) {
    const auto columns = database.number("SELECT count(*) FROM pragma_table_info(?)", table);
    for (auto row = database.query(("SELECT * FROM " + table).c_str()); row.step();)
      for (int column = 0; column < columns; ++column)
        text += row.bytes(column) + "|";
  }
  return text;
}

std::string newest_schema() {
  Cache fresh;
  fresh.put("new");
  return schema_of(fresh.open());
}

int statements_to_live = 0;

int count_statements(sqlite3* connection, char**, const void*) {
  const auto count = [](unsigned, void*, void*, void*) {
    return --statements_to_live < 0 ? raise(SIGKILL) : 0;
  };
  return sqlite3_trace_v2(connection, SQLITE_TRACE_STMT, count, nullptr);
}

/// False if the migration had fewer statements than that.
bool kill_migration(const Cache& cache, int after_statements) {
  const pid_t child = fork();
  if (child == 0) {
    statements_to_live = after_statements;
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(count_statements));
    sql::Database database = cache.open();
    database.execute("PRAGMA synchronous = OFF");
    migrate(database);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

struct Released : testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(Layouts, Released, testing::Range<std::size_t>(1, released_layouts.size() + 1));

TEST_P(Released, IsReadBeforeAndAfterItsMigrationAndLosesNothing) {
  Cache cache;
  const std::vector<std::string> tables = make_released(cache, GetParam());
  const std::string before = rows_of(cache.open(), tables);
  EXPECT_THAT(must(verify_cache(cache.scratch.path())),
              testing::FieldsAre(1, GetParam() > 2, GetParam() > 1, IsEmpty(), IsEmpty()));
  EXPECT_FALSE(must(cache.writer->find_failure(Cache::key_of("old"), cache.tools)));
  settle(*cache.writer);
  EXPECT_EQ(rows_of(cache.open(), tables), before);
  EXPECT_EQ(schema_of(cache.open()), newest_schema());
  EXPECT_EQ(cache.open().number("PRAGMA user_version"), 1); // Released clients refuse any other.
  EXPECT_EQ(cache.read("old"), Cache::artifact_of("old"));
  EXPECT_EQ(must(cache.writer->tunings()).size(), GetParam() > 1 ? 1 : 0);
  EXPECT_EQ(must(cache.writer->find_part({"object", "key"}, cache.tools)).bytes, GetParam() > 2 ? "p" : "");
}

TEST(Migrations, MayBeKilledAtAnyStatement) {
  const std::string newest = newest_schema();
  for (const std::size_t layouts : {std::size_t{0}, std::size_t{1}, released_layouts.size()}) {
    Cache original;
    const std::vector<std::string> tables = make_released(original, layouts);
    const std::string rows = rows_of(original.open(), tables);
    const std::string file = must(read_file(original.path));
    int statements = 0;
    for (bool killed = true; killed; ++statements) {
      Cache cache;
      must(write_file(cache.path, file));
      killed = kill_migration(cache, statements);
      EXPECT_EQ(cache.holds("old"), layouts > 0);
      sql::Database database = cache.open();
      database.execute("PRAGMA synchronous = OFF");
      migrate(database);
      ASSERT_EQ(schema_of(cache.open()), newest) << layouts << " " << statements;
      ASSERT_EQ(rows_of(cache.open(), tables), rows);
    }
    EXPECT_GT(statements, 4 * migrations().size());
  }
}

TEST(Migrations, AReleasedDaemonCanStillWrite) {
  Cache cache;
  cache.put("new");
  must(cache.writer->remember_failure("key", cache.tools, "crash", "", std::time(nullptr) + 1000));
  sql::Database database = cache.open();
  database.execute("PRAGMA foreign_keys = ON");
  insert_as_released(database, "old");
  EXPECT_EQ(cache.find("old"), Lookup::Kind::hit);
  database.execute("DELETE FROM artifacts; DELETE FROM toolchains");
  EXPECT_EQ(rows_of(cache.open(), {entry_tables.begin(), entry_tables.end()}) +
                rows_of(cache.open(), {"failures"}),
            "");
}

TEST(Migrations, ALaterReleasesDatabaseIsReadButNotTouched) {
  Cache cache;
  cache.put("a");
  cache.writer.reset();
  {
    sql::Database later = cache.open();
    later.set_checkpoint_on_close(false); // As if it had been killed, so that there is a log to leave alone.
    later.execute("INSERT INTO migrations VALUES (99, 'the future')");
  }
  const auto files = [&] { return must(read_file(cache.path)) + must(read_file(cache.path + "-wal")); };
  const std::string before = files();
  cache.restart();
  EXPECT_THAT(error_of(cache.try_put({"b"})), HasSubstr("newer schema"));
  EXPECT_THAT(error_of(cache.writer->maintain()), HasSubstr("newer schema"));
  EXPECT_THAT(error_of(cache.writer->clear()), HasSubstr("newer schema"));
  EXPECT_THAT(error_of(cache.writer->repair()), HasSubstr("newer schema"));
  EXPECT_EQ(cache.find("a"), Lookup::Kind::hit);
  EXPECT_TRUE(cache.read("a"));
  cache.writer.reset();
  EXPECT_TRUE(files() == before);
}

} // namespace
} // namespace perch::test
