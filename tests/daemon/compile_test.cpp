// Requests, through the real courier, gRPC, perchd and SQLite.
#include "cache/schema.h"
#include "daemon/service/limits.h"
#include "proto/artifact.h"
#include "proto/frame.h"
#include "tests/daemon/fixture.h"

#include <future>

namespace perch::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using enum CompileStatus;

struct Compile : DaemonTest {
  std::future<CompileReply> begin(const std::string& module) const {
    return std::async(std::launch::async, [this, module] { return compile(module); });
  }

  /// The worker's fault is named, leaves nothing behind, and costs no other compile.
  void expect_contained(const std::string& order, const std::string& cause) const {
    const CompileReply reply = compile(order);
    EXPECT_EQ(reply.status, failed);
    EXPECT_THAT(reply.error, HasSubstr(cause));
    EXPECT_FALSE(is_stored(order));
    for (const WorkerRun& run : runs())
      EXPECT_FALSE(is_alive(run.process) || exists(run.folder));
    EXPECT_EQ(status().failed, 1U);
    EXPECT_EQ(compile("fine").status, compiled);
  }
};

TEST_F(Compile, AMissIsCompiledOnceAndThenHits) {
  const CompileReply first = compile("module");
  ASSERT_EQ(first.status, compiled) << first.error;
  EXPECT_EQ(must(decode_artifact(first.artifact)).host_ir, "module");
  EXPECT_TRUE(is_stored("module"));
  control("stop");
  const CompileReply second = compile("module");
  EXPECT_EQ(second.status, cached);
  EXPECT_EQ(second.artifact, first.artifact);
  EXPECT_EQ(runs().size(), 1U);
}

TEST_F(Compile, OneModuleHasAKeyForEachSetOfOptions) {
  for (const CompileStatus expected : {compiled, cached})
    for (const bool force : {false, true}) {
      EXPECT_EQ(compile("module", {.force = force}).status, expected);
      EXPECT_EQ(compile("module", {.force = force}).status, cached);
    }
  EXPECT_EQ(runs().size(), 2U);
}

TEST_F(Compile, IdenticalRequestsInFlightCompileOnce) {
  std::vector<std::future<CompileReply>> replies(12);
  for (auto& reply : replies)
    reply = begin("gated");
  EXPECT_TRUE(eventually([&] { return status().merged == replies.size() - 1; }));
  scratch.add("gate");
  for (auto& reply : replies)
    EXPECT_EQ(must(decode_artifact(reply.get().artifact)).host_ir, "gated");
  EXPECT_EQ(runs().size(), 1U);
}

TEST_F(Compile, TheQueueHoldsCompilesButNotHits) {
  set("PERCH_JOBS", "2");
  compile("early");
  std::array replies{begin("gated 0"), begin("gated 1"), begin("gated 2")};
  EXPECT_TRUE(eventually([&] { return status().queued == 1 && runs().size() == 3; }));
  EXPECT_EQ(compile("early").status, cached);
  EXPECT_EQ(runs().size(), 3U);
  scratch.add("gate");
  for (std::size_t i = 0; i < replies.size(); ++i)
    EXPECT_EQ(must(decode_artifact(replies[i].get().artifact)).host_ir, "gated " + std::to_string(i));
}

TEST_F(Compile, ItIsStoredThoughTheClientLeftAtOnce) {
  must(write_frame(must(start_courier(daemon)).get(), encode(CompileRequest{"abandoned"})));
  EXPECT_TRUE(eventually([&] { return is_stored("abandoned"); }));
}

TEST_F(Compile, MessagesMayPassGrpcsDefaultLimit) {
  const std::string module(5 << 20, 'm');
  EXPECT_TRUE(must(decode_artifact(compile(module).artifact)).host_ir == module);
}

TEST(ModuleSize, TheLimitIsNamed) {
  EXPECT_THAT(error_of(check_module_size({std::string(largest_module + 1, 'm')})), HasSubstr("256 MiB"));
}

TEST_F(Compile, ACrashIsContained) {
  expect_contained("crash", "the worker was killed by SIGABRT: assertion failed");
}

TEST_F(Compile, AHangIsContained) {
  set("PERCH_TIME_LIMIT", "1");
  expect_contained("hang", "time limit of 1 s");
}

TEST_F(Compile, AMemoryHogIsContained) {
  set("PERCH_MEMORY_LIMIT", "64");
  expect_contained("hog", "memory limit of 64 MiB");
}

TEST_F(Compile, StrayOutputIsContained) {
  expect_contained("babble", "bad reply");
}

TEST_F(Compile, ABadArtifactIsContained) {
  expect_contained("forge", "not a Perch artifact");
}

TEST_F(Compile, AMissingWorkerIsNamed) {
  set("PERCH_WORKER", scratch / "absent");
  EXPECT_THAT(compile("module").error, HasSubstr("cannot start " + scratch / "absent"));
}

TEST_F(Compile, ARejectionIsOneLine) {
  const CompileReply reply = compile("reject");
  EXPECT_EQ(reply.status, rejected);
  EXPECT_EQ(reply.error, "not\\nIR");
}

TEST_F(Compile, ACorruptEntryIsCompiledAgain) {
  const std::string artifact = compile("module").artifact;
  EXPECT_EQ(compile("module").status, cached); // So the daemon has seen the row intact.
  sql::Database(database_path(daemon.cache_directory), sql::Access::write)
      .execute("UPDATE contents SET artifact = zeroblob(100)");
  EXPECT_EQ(compile("module").artifact, artifact);
  EXPECT_EQ(runs().size(), 2U);
  EXPECT_TRUE(is_stored("module"));
}

TEST_F(Compile, ItIsServedThoughItCannotBeStored) {
  scratch.add("cache/cache.db/in the way");
  EXPECT_EQ(compile("module").status, compiled);
}

TEST_F(Compile, AToolThatAppearsOrChangesIsUsed) {
  set("PERCH_PTXAS", scratch / "ptxas");
  const auto arguments = [&] { return must(decode_artifact(compile("module").artifact)).unchanged; };
  EXPECT_THAT(arguments(), testing::Not(Contains(scratch / "ptxas")));
  scratch.add("ptxas");
  EXPECT_THAT(arguments(), Contains(scratch / "ptxas"));
  EXPECT_EQ(compile("module").status, cached);
  scratch.add("ptxas", "upgraded");
  EXPECT_EQ(compile("module").status, compiled);
}

TEST_F(Compile, LibdeviceIsTheRequestsChoiceAlone) {
  const std::string libdevice = scratch.add("libdevice");
  set("PERCH_LIBDEVICE", libdevice);
  EXPECT_THAT(must(decode_artifact(compile("module", {.libdevice = libdevice}).artifact)).unchanged,
              Contains(libdevice));
  EXPECT_NE(status().libdevice, libdevice);
  EXPECT_THAT(compile("module", {.libdevice = scratch / "absent"}).error, HasSubstr("cannot read libdevice"));
}

TEST_F(Compile, BadInputToTheRealWorkerLeavesTheDaemonAlive) {
  set("PERCH_WORKER", "");
  const std::string good = "define void @f() {\n  ret void\n}\n";
  ASSERT_EQ(compile(good).status, compiled);
  for (const char* module : {"", "prose", "BC\xc0\xde", "define void @f() {"})
    EXPECT_EQ(compile(module).status, rejected) << module;
  EXPECT_EQ(compile(good, {.entry_points = {"absent"}}).status, rejected);
  EXPECT_EQ(compile(good, {.gpu_arch = "sm_1"}).status, rejected);
  EXPECT_EQ(status().requests, 7U);
}

} // namespace
} // namespace perch::test
