#include "cache/miss.h"
#include "tests/cache/fixture.h"

namespace perch::test {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using Kind = Miss::Kind;

struct Misses : testing::Test, Cache {
  Miss explain(const CompileRequest& request) const { return must(explain_miss(scratch.path(), request)); }
};

TEST_F(Misses, EachFieldOfTheKeyIsNamedWithBothValues) {
  EXPECT_EQ(explain({"a"}).nearest, "");
  put("a");
  const auto expect = [&](const CompileOptions& options, const char* field, const char* was, const char* is) {
    EXPECT_THAT(explain({"a", options}).differences, ElementsAre(FieldsAre(field, was, HasSubstr(is))));
  };
  expect({.entry_points = {"g", "f\n", "g"}}, "entry points", "(all)", "f\\n g");
  expect({.cpu_level = "x86-64-v4"}, "CPU level", "x86-64", "x86-64-v4");
  expect({.cache_class = "l1=32k"}, "cache class", "(none)", "l1=32k");
  expect({.gpu_arch = "sm_90"}, "GPU target", "sm_70", "sm_90");
  expect({.libdevice = "none"}, "libdevice", "(search)", "none");
  expect({.force = true}, "force", "off", "on");
  expect({.exact_math = true}, "exact math", "off", "on");
  expect({.keep_host_ir = true}, "keep host IR", "off", "on");
  expect({.reassociate = true}, "reassociate", "off", "on");
  expect({.choices = std::string(9999, 'x')}, "choices", "(none)", "9999 bytes");
  expect({.schedules = "[]"}, "schedule", "(none)", "2 bytes");
  expect({.keep_jscop = true}, "keep jscop", "off", "on");
  expect({.embed = true}, "embed", "off", "on");
  expect({.tunings = "abc"}, "tunings", "(none)", "3 bytes");
  EXPECT_THAT(explain({"bb"}).differences,
              ElementsAre(FieldsAre("module bytes", HasSubstr("1 bytes"), HasSubstr("2 bytes"))));
}

TEST_F(Misses, TheSameModuleIsNearestAndThenOneWithTheSameFunctions) {
  const CompileRequest forced{"gemm _Z4stepPd", {.gpu_arch = "sm_80", .force = true}};
  must(try_put(forced));
  const CompileRequest stranger{"stranger"};
  must(writer->store({key_of("stranger"), {}, tools, encode(Artifact()), 1, &stranger}));
  const Key key = compute_key(forced.module, forced.options);
  EXPECT_EQ(explain({forced.module}).nearest, key);
  EXPECT_EQ(explain({forced.module + " edited"}).nearest, key);
  EXPECT_EQ(explain({"neither"}).nearest, key_of("stranger"));
}

TEST_F(Misses, AnEntryOfAnEarlierReleaseIsExplainedAsFarAsItCanBe) {
  put("a");
  sql::Database database = open();
  database.execute("UPDATE key_fields SET fields = replace(fields, 'version: ', 'version: 9');"
                   "UPDATE artifacts SET key = 'old'; UPDATE key_fields SET key = 'old';"
                   "UPDATE sources SET key = 'old'");
  const std::string version = std::to_string(codegen_version);
  EXPECT_THAT(explain({"a"}).differences,
              ElementsAre(FieldsAre("code generation version", "9" + version, version)));
  database.execute("DROP TABLE key_fields");
  EXPECT_THAT(explain({"a"}).differences, ElementsAre(FieldsAre("code generation version", "(another)", _)));
  database.execute("DELETE FROM sources");
  const Miss vague = explain({"a", {.gpu_arch = "sm_90"}});
  EXPECT_TRUE(vague.partly_known);
  EXPECT_THAT(vague.differences, ElementsAre(FieldsAre("GPU target", "sm_70", "sm_90")));
}

TEST_F(Misses, AnEntryThatIsThereMayBeAHitCorruptFailedOrStale) {
  put("a");
  EXPECT_EQ(explain({"a"}).kind, Kind::hit);
  EXPECT_EQ(must(read_totals(scratch.path())).direct_hits, 0);
  put("b");
  open().run("UPDATE contents SET checksum = '' WHERE key = ?", key_of("b"));
  EXPECT_EQ(explain({"b"}).kind, Kind::corrupt);
  must(writer->remember_failure(key_of("c"), tools, "crash", "why", std::time(nullptr) + 1000));
  EXPECT_EQ(explain({"c"}).failure.error, "why");

  scratch.add("ptxas", "upgraded");
  const Miss stale = explain({"a"});
  EXPECT_EQ(stale.kind, Kind::stale);
  EXPECT_THAT(stale.differences, ElementsAre(FieldsAre("ptxas", tools.ptxas, stamp_of(scratch / "ptxas"))));
  EXPECT_EQ(explain({"c"}).kind, Kind::absent);

  writer.reset();
  must(write_file(path, std::string(8192, 'x')));
  EXPECT_THAT(explain({"a"}).problem, HasSubstr("not a database"));
}

} // namespace
} // namespace perch::test
