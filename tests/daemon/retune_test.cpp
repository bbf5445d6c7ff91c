#include "cache/inventory.h"
#include "tests/daemon/fixture.h"

#include <future>

namespace perch::test {
namespace {

struct Retune : DaemonTest {
  /// For the sample artifact's first nest.
  TuningReply store(const std::string& choices, const Key& key = {},
                    const std::string& parameters = {}) const {
    const Tuning tuning{std::string(64, 'a'),
                        TunedRoute::cpu,
                        "CPU",
                        "8x8",
                        parameters,
                        choices,
                        parameters.empty() ? Standing::won : Standing::on_trial};
    return must(send_tuning_change(daemon, {.store = {tuning}, .key = key}).and_then(receive_tuning_reply));
  }

  /// The choices that the cache's artifact was compiled with.
  std::string stored(const std::string& module) const {
    const Result<Artifact> artifact = inspect_artifact(daemon.cache_directory, compute_key(module, {}));
    return artifact ? artifact->host_ir : "absent";
  }
};

TEST_F(Retune, NoArtifactThatHoldsTheNestStaysAsItWas) {
  compile("other");
  for (int i = 0; i < 10; ++i)
    compile(std::to_string(i) + " nest");
  store("chunk=4");
  std::vector<std::string> all;
  all.reserve(10);
  for (int i = 0; i < 10; ++i)
    all.push_back(stored(std::to_string(i) + " nest"));
  EXPECT_EQ(std::ranges::count(all, "chunk=4"), 8);
  EXPECT_EQ(std::ranges::count(all, "absent"), 2);
  EXPECT_EQ(stored("other"), "other");
  EXPECT_EQ(runs().size(), 11 + 8);
}

TEST_F(Retune, ACompileUnderWayIsNotLeftBehind) {
  auto compiling = std::async(std::launch::async, [&] { return compile("gated nest"); });
  ASSERT_TRUE(eventually([&] { return runs().size() == 1; }));
  store("chunk=4");
  scratch.add("gate");
  EXPECT_EQ(must(decode_artifact(compiling.get().artifact)).host_ir, "chunk=4");
  EXPECT_EQ(stored("gated nest"), "chunk=4");
}

TEST_F(Retune, ATuningThatCrashesTheWorkerIsLeftOut) {
  store("crash");
  EXPECT_EQ(compile("nest").status, CompileStatus::compiled);
  EXPECT_EQ(stored("nest"), "untuned");
}

TEST_F(Retune, ASpecialisationIsCompiledOnceAndOnlyForWhoeverAsks) {
  compile("nest");
  compile("another nest");
  for (const unsigned changed : {1, 0}) {
    const TuningReply reply = store("special", compute_key("nest", {}), "7,7");
    EXPECT_EQ(reply.changed, changed);
    EXPECT_EQ(must(decode_artifact(reply.artifact)).host_ir, "special");
  }
  EXPECT_EQ(runs().size(), 3);
  EXPECT_EQ(stored("another nest"), "untuned");
}

} // namespace
} // namespace perch::test
