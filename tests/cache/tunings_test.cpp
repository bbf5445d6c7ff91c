#include "tests/cache/fixture.h"

namespace perch::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

const std::string nest(64, 'a'); // The sample artifact holds it.

Tuning winner(std::string choices, std::string size_class = "64x64", TunedRoute route = TunedRoute::cpu) {
  return {nest, route, "it's a CPU", std::move(size_class), "", std::move(choices)};
}

Tuning special(int size, Standing standing = Standing::on_trial) {
  return {nest, TunedRoute::cpu, "it's a CPU", "64x64", std::to_string(size), "", standing};
}

struct Tunings : testing::Test {
  void put() { must(writer.store({key, {}, tools, bytes, 1, &request})); }
  TuningOutcome store(const Tuning& tuning) { return must(writer.change_tunings({.store = {tuning}})); }
  std::vector<Tuning> listed() { return must(list_tunings(scratch.path(), "")); }
  sql::Database open() { return {database_path(scratch.path()), sql::Access::write}; }

  Scratch scratch;
  CacheWriter writer{scratch.path()};
  Provenance tools{stamp_of(scratch.add("worker")), unwanted_tool, stamp_of(scratch.add("ptxas")),
                   stamp_of(scratch.add("ld"))};
  CompileRequest request{"module"};
  Key key = compute_key("module", {});
  std::string bytes = encode(sample_artifact());
};

TEST_F(Tunings, AReleasedDaemonLeavesNoOrphans) {
  put();
  store(winner("chunk=4"));
  sql::Database database = open();
  database.execute("PRAGMA foreign_keys = ON; DELETE FROM artifacts");
  EXPECT_EQ(database.number("SELECT (SELECT count(*) FROM nests) + (SELECT count(*) FROM sources)"), 0);
  EXPECT_EQ(listed().size(), 1);
}

TEST_F(Tunings, WinnersCoexistAndOutliveArtifacts) {
  put();
  EXPECT_THAT(store(winner("chunk=4")).outdated, ElementsAre(key));
  store(winner("chunk=8", "128x64"));
  store(winner("unroll=2", "64x64", TunedRoute::gpu));
  store(winner("chunk=16"));
  must(write_file(scratch / "worker", "an upgrade"));
  EXPECT_THAT(settle(writer), testing::HasSubstr("retired 1 "));
  must(writer.clear());
  EXPECT_THAT(listed(), ElementsAre(Field(&Tuning::choices, "chunk=16"), Field(&Tuning::choices, "unroll=2"),
                                    Field(&Tuning::choices, "chunk=8")));
}

TEST_F(Tunings, SpecialisationsAreBoundedAndLosersRemembered) {
  put();
  for (int size = 0; size < most_specialisations; ++size)
    EXPECT_THAT(store(special(size)), testing::FieldsAre(1, IsEmpty()));
  for (int size = most_specialisations; size < most_specialisations_tried; ++size) {
    EXPECT_EQ(store(special(size)).changed, 0);
    EXPECT_EQ(store(special(size - 1, Standing::lost)).changed, 1);
    EXPECT_EQ(store(special(size - 1)).changed, 0);
    EXPECT_EQ(store(special(size - 1, Standing::won)).changed, 0);
    EXPECT_EQ(store(special(size)).changed, 1);
  }
  store(special(0, Standing::lost));
  EXPECT_EQ(store(special(99)).changed, 0);
  EXPECT_EQ(must(writer.tunings()).size(), most_specialisations - 1);

  store(winner("chunk=4")); // They were measured against other code.
  EXPECT_EQ(listed().size(), 1);
}

TEST_F(Tunings, DamagedRowsReachNoCompile) {
  put();
  store(winner("chunk=4"));
  EXPECT_EQ(must(writer.source(key)).value_or(Source()).request.module, "module");
  open().execute("UPDATE tunings SET size_class = '63'; UPDATE sources SET request = x'0a014d'");
  EXPECT_THAT(must(writer.tunings()), IsEmpty());
  EXPECT_FALSE(must(writer.source(key)));
}

TEST(SizeClasses, AreTheNearestPowersOfTwo) {
  const auto class_of = [](std::vector<std::int64_t> extents) { return text_of(size_class_of(extents)); };
  EXPECT_EQ(class_of({767, 768, 1535, 1536}), "512x1024x1024x2048");
  EXPECT_EQ(class_of({0, 1, 2, 3, INT64_MAX}), "1x1x2x4x4611686018427387904");
  EXPECT_EQ(class_of({512, 2, 2, 2, 2, 2, 2, 2, 4}), "2x2x2x2x2x2x2x4");
  EXPECT_TRUE(parse_size_class("1x1024"));
  for (const char* bad : {"", "x", "4x", "1000", "-4", "04", "4 ", "99999999999999999999"})
    EXPECT_FALSE(parse_size_class(bad)) << bad;
}

} // namespace
} // namespace perch::test
