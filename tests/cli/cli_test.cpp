// The real `perch`, daemon and cache, with the stand-in worker, so that the text can be compared exactly.
#include "support/process.h"
#include "tests/daemon/fixture.h"
#include "tests/proto/sample.h"

namespace perch::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<std::string>;

struct Cli : DaemonTest {
  Finished perch(Words words, std::string_view input = {}) const {
    words.insert(words.begin(), program);
    return must(run_program({words, daemon.environment}, input, {.time = std::chrono::seconds(60)}));
  }

  std::string output(const Words& words) const {
    const Finished finished = perch(words);
    EXPECT_TRUE(finished.succeeded());
    EXPECT_EQ(finished.errors, "");
    return finished.output;
  }

  void expect_error(const Words& words, int code, const std::string& cause) const {
    const Finished finished = perch(words);
    EXPECT_EQ(describe_ending(finished), "exited with status " + std::to_string(code)) << cause;
    EXPECT_EQ(finished.output, "");
    EXPECT_EQ(split_lines(finished.errors).size(), 1U) << finished.errors;
    EXPECT_THAT(finished.errors, HasSubstr(cause));
  }

  std::string program = program_folder() + "/perch";
  std::string sample = scratch.add("my module.ll", "sample");
};

TEST_F(Cli, RunHandsItsWordsOverUntouched) {
  program = scratch.add("bin/perch", must(read_file(program)));
  expect_error({"run"}, 1, "cannot start " + scratch / "bin/perch-run");
  scratch.add("bin/perch-run", "#!/bin/sh\nprintf '[%s]' \"$@\"; exit 7\n");
  const Finished finished = perch({"run", "--help", "a b", "", "--", "-o"});
  EXPECT_EQ(finished.output, "[--help][a b][][--][-o]");
  EXPECT_EQ(finished.code, 7);
}

TEST_F(Cli, ExplainGivesALineForEachLoop) {
  EXPECT_EQ(output({"explain", sample}),
            "gemm.c:14: offloaded: runs in parallel\n"
            "  CPU route: is tiled\n"
            "gemm.c:30: not offloaded: the loop calls printf\n"
            "  hint: print afterwards\n"
            "step(double*), loop 3: not offloaded: it calls \"a\\nb\xff\"\n"
            "note: compile the source with -g to see each loop's file and line\n");
}

TEST_F(Cli, ExplainWritesValidJsonAndHitsWithNoDaemon) {
  const std::string json = output({"explain", "--json", sample});
  EXPECT_THAT(json, HasSubstr(R"("artifact": "compiled")"));
  EXPECT_THAT(json, HasSubstr(R"("message": "it calls \"a\nb)"
                              "\xef\xbf\xbd"));
  output({"stop"});
  EXPECT_THAT(perch({"explain", "--json", "-"}, "sample").output, HasSubstr(R"("artifact": "cached")"));
  EXPECT_THAT(output({"status"}), HasSubstr("not running"));
}

TEST_F(Cli, SeveralRegionsMakeOnePtxModule) {
  EXPECT_EQ(output({"compile", "--emit", "ptx", sample}),
            sample_artifact().regions[0].ptx + ".visible .entry step_0() { ret; }\n");
}

TEST_F(Cli, CompileWritesEachForm) {
  EXPECT_EQ(output({"compile", "--emit", "host-ir", sample}), "; host\n");
  EXPECT_EQ(output({"compile", "--emit", "jscop", sample}), "[]\n");
  EXPECT_THAT(output({"compile", "--emit", "plan", sample}),
              HasSubstr("region 0 in gemm (gemm.c:14)\n"
                        "  kernel gemm_0: 3 parallel dimensions, blocks of 32x4x2\n  i -> y\n"));
  EXPECT_EQ(output({"compile", "--emit", "artifact", "-o", scratch / "out put", sample}), "");
  EXPECT_EQ(must(decode_artifact(must(read_file(scratch / "out put")))), sample_artifact());
}

TEST_F(Cli, CompileSaysWhyThereIsNoPtx) {
  const Finished finished = perch({"compile", "-"}, "nothing");
  EXPECT_TRUE(finished.succeeded());
  EXPECT_EQ(finished.output, "");
  EXPECT_THAT(finished.errors, HasSubstr("gemm.c:30: not offloaded: the loop calls printf"));
}

TEST_F(Cli, FlagsReachTheRequest) {
  set("PERCH_GPU_ARCH", "sm_80");
  const std::string json =
      output({"explain", "--json", "--gpu-arch", "sm_90", "--cpu-level", "x86-64-v2", "--force",
              "--exact-math", "--libdevice", "none", "--function", "f", "--function", "g", sample});
  const CompileOptions options{
      {"f", "g"}, "x86-64-v2", compile_options_from_environment().cache_class, "sm_90", "none", true, true};
  EXPECT_THAT(json, HasSubstr(compute_key("sample", options)));
}

TEST_F(Cli, EveryErrorIsOneLine) {
  expect_error({}, 2, "perch --help");
  expect_error({"explian", sample}, 2, "explian");
  expect_error({"cache", "purge"}, 2, "purge");
  expect_error({"explain"}, 2, "MODULE");
  expect_error({"explain", "--faster", sample}, 2, "unknown option '--faster'");
  expect_error({"explain", scratch / "no\nfile"}, 1, "no\\nfile: No such file");
  expect_error({"compile", "--emit", "sass", sample}, 1, "sass");
  expect_error({"compile", "-o", sample, sample}, 1, "overwrite");
  expect_error({"compile", "-o", scratch / "absent/out", sample}, 1, "cannot write");
  expect_error({"explain", scratch.add("bad.ll", "reject")}, 1, "bad.ll: not\\nIR");
  expect_error({"explain", scratch.add("crash.ll", "crash")}, 1, "SIGABRT");
  expect_error({"cache", "show", "%"}, 1, "no key starts with '%'");
}

TEST_F(Cli, AFullDiskIsAnError) {
  const Finished finished = must(run_program(
      {{"/bin/sh", "-c", R"("$0" compile "$1" >/dev/full)", program, sample}, daemon.environment}));
  EXPECT_EQ(finished.code, 1);
  EXPECT_THAT(finished.errors, HasSubstr("cannot write to standard output"));
}

TEST_F(Cli, CacheCommandsFollowAnEntry) {
  EXPECT_EQ(output({"cache", "list"}), "the cache is empty\n");
  EXPECT_EQ(output({"cache", "clear"}), "removed 0 artifacts\n");
  output({"explain", sample});
  output({"explain", sample});
  const std::string list = output({"cache", "list"});
  EXPECT_THAT(list, ContainsRegex("sm_70 +2 +[0-9]+ B +1 .* gemm"));
  EXPECT_THAT(output({"cache", "show", list.substr(list.find('\n') + 1, 6)}), HasSubstr("blocks of 32x4x2"));
  EXPECT_THAT(output({"cache", "stats"}), ContainsRegex("compiles +1\ndirect hits +1\n"));
  EXPECT_THAT(output({"status"}), ContainsRegex("requests +1\n"));
  output({"explain", "--force", sample});
  expect_error({"cache", "show", ""}, 1, "2 keys");
  EXPECT_EQ(output({"cache", "clear"}), "removed 2 artifacts\n");
  EXPECT_EQ(output({"cache", "list"}), "the cache is empty\n");
  EXPECT_EQ(output({"stop"}), "perchd has stopped\n");
}

TEST_F(Cli, DoctorPassesAWorkingBuildAndNamesItsGaps) {
  set("PERCH_WORKER", "");
  set("PERCH_LIBDEVICE", "none");
  set("PERCH_CUDA_LIBRARY", scratch / "absent.so");
  const std::string report = output({"doctor"});
  EXPECT_THAT(report, ContainsRegex("ok +worker"));
  EXPECT_THAT(report, ContainsRegex("missing +libdevice[^\n]*stay on the CPU\n +-> unset PERCH_LIBDEVICE"));
  EXPECT_THAT(report, ContainsRegex("missing +driver[^\n]*absent.so"));
  set("PERCH_CUDA_LIBRARY", PERCH_SIMULATOR);
  EXPECT_THAT(output({"doctor"}), ContainsRegex("ok +device 0[^\n]*sm_"));
}

TEST_F(Cli, DoctorFailsABrokenOne) {
  set("PERCH_WORKER", scratch / "absent");
  set("PERCH_CUDA_LIBRARY", PERCH_SIMULATOR);
  scratch.add("cache/file");
  chmod(daemon.cache_directory.c_str(), 0777);
  const Finished finished = perch({"doctor"});
  EXPECT_EQ(finished.code, 1);
  EXPECT_THAT(finished.output, ContainsRegex("BROKEN +cache[^\n]*chmod 700"));
  EXPECT_THAT(finished.output, ContainsRegex("BROKEN +worker[^\n]*absent"));
}

} // namespace
} // namespace perch::test
