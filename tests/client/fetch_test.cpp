// Submitting: the memo, the cache and a stand-in courier, and the calls back into the host.
#include "cache/schema.h"
#include "cache/writer.h"
#include "client/fetch/desk.h"
#include "client/guest/process.h"
#include "support/environment.h"
#include "tests/client/checks.h"

#include <csignal>
#include <filesystem>
#include <future>

namespace perch::sample {
namespace {

using namespace std::chrono_literals;

void reply_with_sample(const Host& host) {
  host.set_reply(encode(CompileReply{CompileStatus::compiled, encode(artifact()), "", 1500}));
}

void store_in_cache(const Host& host, const std::string& ir) {
  CompileOptions options = compile_options_from_environment();
  options.force = true;
  const std::string tool = stamp_of(PERCH_SAMPLE_NATIVE);
  ASSERT_TRUE(CacheWriter(host.cache.path())
                  .store({compute_key(ir, options), options, {tool, tool, tool, tool}, encode(artifact())}));
}

/// A host whose resolver and callback are closures.
struct Hooks {
  std::function<void*(const char*)> resolve;
  std::function<void(perch_module*, perch_status)> on_ready = [](perch_module*, perch_status) {};

  void submit(Host& host) {
    const perch_module_options options{
        .size = sizeof options,
        .resolve = [](void* self, const char* name) { return static_cast<Hooks*>(self)->resolve(name); },
        .on_ready = [](void* self, perch_module* module,
                       perch_status status) { static_cast<Hooks*>(self)->on_ready(module, status); },
        .context = this};
    ASSERT_EQ(perch_submit(host.client, "ir", 2, &options, &host.module), PERCH_OK);
  }
};

TEST(Fetch, OnMissHoldsBackACompileButNotAHit) {
  Host host;
  reply_with_sample(host);
  store_in_cache(host, "old");
  static std::atomic<bool> held;
  held = true;
  perch_module_options options = host.module_options();
  options.on_miss = [](void*) { held.wait(true); };

  EXPECT_EQ(perch_submit(host.client, "old", 3, &options, &host.module), PERCH_OK);
  EXPECT_EQ(perch_wait(host.module, 10000), PERCH_OK);
  EXPECT_EQ(perch_submit(host.client, "new", 3, &options, &host.module), PERCH_OK);
  EXPECT_EQ(perch_wait(host.module, 100), PERCH_PENDING);
  held = false;
  held.notify_all();
  EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);
  EXPECT_EQ(report_of(host)["artifact"], "compiled");
}

TEST(Fetch, AWaitEndsIfOnMissReleasesTheModule) {
  Host host;
  host.hold_courier(true);
  perch_module_options options{.size = sizeof options, .context = &host};
  options.on_miss = [](void* context) {
    std::this_thread::sleep_for(300ms); // The wait has begun by then.
    perch_release(static_cast<Host*>(context)->module);
  };
  ASSERT_EQ(perch_submit(host.client, "ir", 2, &options, &host.module), PERCH_OK);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(perch_wait(host.module, 20'000), PERCH_PENDING);
  EXPECT_LT(std::chrono::steady_clock::now() - start, 20s);
}

TEST(Fetch, AMissIsPendingThenCompiledThenRemembered) {
  Host host;
  reply_with_sample(host);
  host.hold_courier(true);
  host.submit("ir");
  perch_function function = nullptr;
  EXPECT_EQ(perch_wait(host.module, 20), PERCH_PENDING);
  EXPECT_EQ(perch_lookup(host.module, "scale", &function), PERCH_PENDING);
  EXPECT_EQ(report_of(host)["artifact"], "pending");

  host.hold_courier(false);
  ASSERT_EQ(perch_wait(host.module, INT64_MAX), PERCH_OK);
  EXPECT_TRUE(host.scales_right(100));
  EXPECT_EQ(routes(host, "scale"), "cuda: 1");
  EXPECT_EQ(report_of(host)["artifact"], "compiled");
  EXPECT_EQ(report_of(host)["compile_ms"], 1.5);

  host.submit("ir");
  ASSERT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);
  EXPECT_EQ(report_of(host)["artifact"], "cached");
  EXPECT_EQ(report_of(host)["source"], "memo");
  EXPECT_EQ(routes(host, "scale"), "cuda: 0");
}

TEST(Fetch, TheRequestIsACopyWithEveryOption) {
  Host host(Settings{{"gpu-arch", "sm_90"}, {"exact-math", "on"}, {"libdevice", "none"}});
  std::string ir(1 << 20, 'x');
  std::string name = "kernel";
  const char* const names[] = {name.c_str()};
  const perch_module_options options{.size = sizeof options, .entry_points = names, .entry_point_count = 1};
  ASSERT_EQ(perch_submit(host.client, ir.data(), ir.size(), &options, &host.module), PERCH_OK);
  ir.back() = name.back() = '!';
  perch_wait(host.module, PERCH_FOREVER);

  const CompileRequest request = decode_request(read_file(host.cache.path() + "/request").value()).value();
  CompileOptions expected = compile_options_from_environment();
  expected.entry_points = {"kernel"};
  expected.gpu_arch = "sm_90";
  expected.libdevice = "none";
  expected.force = expected.exact_math = true;
  EXPECT_TRUE(request.options == expected);
  EXPECT_TRUE(request.module == std::string(1 << 20, 'x'));
}

TEST(Fetch, AModulesChoicesOverrideTheClients) {
  const TemporaryFolder folder = TemporaryFolder::create().value();
  ASSERT_TRUE(write_file(folder.path() + "/a.jscop", "the client's"));
  Host host(Settings{{"choices", "unroll=2 depth=8"}, {"schedule", folder.path() + "/a.jscop"}});
  const auto sent = [&](const perch_module_options& options) {
    EXPECT_EQ(perch_submit(host.client, "IR", 2, &options, &host.module), PERCH_OK);
    perch_wait(host.module, PERCH_FOREVER);
    const CompileOptions got = decode_request(read_file(host.cache.path() + "/request").value())->options;
    return got.choices + ", " + got.schedules;
  };
  perch_module_options own{.size = sizeof own, .choices = "depth=4 @f threads=2", .schedules = "its own"};
  EXPECT_EQ(sent(own), "depth=4 unroll=2 @f threads=2, its own");
  own.size = offsetof(perch_module_options, choices); // As a program built with the first header has it.
  EXPECT_EQ(sent(own), "depth=8 unroll=2, the client's");

  own = {.size = sizeof own, .choices = "depth=0"};
  EXPECT_EQ(perch_submit(host.client, "IR", 2, &own, &host.module), PERCH_INVALID_ARGUMENT);
  EXPECT_STREQ(perch_last_error(), "'depth=0': a size cannot be zero");
}

TEST(Fetch, ManyMissesTakeTurnsAndHoldUpNoHit) {
  Host host;
  reply_with_sample(host);
  store_in_cache(host, "old");
  host.hold_courier(true);
  std::vector<perch_module*> modules;
  for (std::size_t i = 0; i < most_couriers + 5; ++i) {
    host.submit("new " + std::to_string(i));
    modules.push_back(host.module);
  }
  const auto couriers = [&] { return read_file(host.cache.path() + "/couriers").value_or("").size(); };
  ASSERT_TRUE(eventually([&] { return couriers() >= most_couriers; }));
  host.submit("old");
  EXPECT_EQ(perch_wait(host.module, 10000), PERCH_OK);
  std::this_thread::sleep_for(100ms);
  EXPECT_EQ(couriers(), most_couriers);

  host.hold_courier(false);
  for (perch_module* module : modules)
    EXPECT_EQ(perch_wait(module, 10000), PERCH_OK);
  EXPECT_EQ(couriers(), modules.size());
}

TEST(Fetch, BlockedCallsOfEveryKindHoldUpNoOtherModule) {
  Host host;
  reply_with_sample(host);
  static std::atomic<int> blocked;
  blocked = 0;
  static constexpr auto block = [] {
    ++blocked;
    eventually([] { return blocked >= 3; });
  };
  std::array<perch_module_options, 3> options{host.module_options(), host.module_options(),
                                              host.module_options()};
  options[0].on_miss = [](void*) { block(); };
  options[1].resolve = [](void* context, const char*) { return block(), context; };
  options[2].on_ready = [](void*, perch_module*, perch_status) { block(); };
  std::array<perch_module*, 3> modules{};
  for (std::size_t i = 0; i < 3; ++i)
    ASSERT_EQ(perch_submit(host.client, &"abc"[i], 1, &options[i], &modules[i]), PERCH_OK);
  for (perch_module* module : modules)
    EXPECT_EQ(perch_wait(module, 9000), PERCH_OK);
}

TEST(Fetch, AHitStartsNoCourier) {
  Host host;
  store_in_cache(host, "ir");
  host.submit("ir");
  ASSERT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);
  EXPECT_EQ(report_of(host)["source"], "cache");
  EXPECT_FALSE(host.courier_was_asked());
}

TEST(Fetch, ACorruptEntryIsAMiss) {
  Host host;
  store_in_cache(host, "ir");
  sql::Database(database_path(host.cache.path()), sql::Access::write)
      .execute("UPDATE contents SET artifact = substr(artifact, 1, 999)");
  reply_with_sample(host);
  host.submit("ir");
  ASSERT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);
  EXPECT_EQ(report_of(host)["artifact"], "compiled");
}

TEST(Fetch, EachFailureIsNamed) {
  const std::tuple<std::optional<std::string>, perch_status, const char*> cases[] = {
      {std::nullopt, PERCH_UNAVAILABLE, "gave no reply"},
      {"\xff\xff", PERCH_UNAVAILABLE, "malformed"},
      {encode(CompileReply{CompileStatus::compiled, "junk"}), PERCH_UNAVAILABLE, "not a Perch artifact"},
      {encode(CompileReply{CompileStatus::failed, "", "the worker crashed"}), PERCH_UNAVAILABLE, "crashed"},
      {encode(CompileReply{CompileStatus::rejected, "", "not IR"}), PERCH_REJECTED, "not IR"}};
  for (const auto& [reply, status, cause] : cases) {
    Host host;
    if (reply)
      host.set_reply(*reply);
    host.submit("ir");
    EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), status);
    EXPECT_THAT(perch_last_error(), HasSubstr(cause));
    EXPECT_EQ(report_of(host)["artifact"], "unavailable");
    EXPECT_THAT(report_of(host)["error"].get<std::string>(), HasSubstr(cause));
  }
}

TEST(Fetch, BusyIsNotRemembered) {
  Host host;
  host.set_reply(encode(CompileReply{.error = "perchd is busy", .reason = "busy"}));
  host.submit("ir");
  EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_UNAVAILABLE);
  reply_with_sample(host);
  host.submit("ir");
  EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);
}

TEST(Fetch, DisabledDoesNothing) {
  Host host(Settings{{"disable", "1"}});
  host.submit("ir");
  EXPECT_EQ(perch_wait(host.module, 0), PERCH_UNAVAILABLE);
  EXPECT_EQ(report_of(host)["reason"], "disabled");
  EXPECT_FALSE(host.courier_was_asked());
  EXPECT_EQ(host.try_load(artifact()), PERCH_UNAVAILABLE);
}

TEST(Callback, SeesTheFunctionsWithSignalsBlockedBeforeWaitReturns) {
  Host host;
  reply_with_sample(host);
  bool called = false;
  Hooks hooks{[&](const char*) { return &host.factor; },
              [&](perch_module* module, perch_status status) {
                perch_function function = nullptr;
                sigset_t blocked;
                pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
                EXPECT_TRUE(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGCHLD));
                EXPECT_EQ(status, PERCH_OK);
                EXPECT_EQ(perch_wait(module, PERCH_FOREVER), PERCH_OK);
                EXPECT_EQ(perch_lookup(module, "scale", &function), PERCH_OK);
                std::this_thread::sleep_for(20ms);
                called = true;
              }};
  hooks.submit(host);
  EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);
  EXPECT_TRUE(called);
}

TEST(Callback, MayCloseTheClient) {
  Host host;
  std::atomic<perch_status> seen = PERCH_PENDING;
  perch_client* const client = host.client;
  Hooks hooks{nullptr, [&](perch_module*, perch_status status) {
                perch_close(client);
                seen = status;
              }};
  hooks.submit(host);
  host.client = nullptr;
  EXPECT_TRUE(eventually([&] { return seen == PERCH_UNAVAILABLE; }));
}

TEST(Resolver, ThatThrowsMakesTheModuleUnavailable) {
  Host host;
  reply_with_sample(host);
  Hooks hooks{[](const char*) -> void* { throw std::runtime_error("no"); }};
  hooks.submit(host);
  EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_UNAVAILABLE);
  EXPECT_STREQ(perch_last_error(), "the resolver gave no answer for factor");
}

TEST(Release, WaitsForABlockedResolverWhichHoldsUpNoOtherModule) {
  Host host;
  reply_with_sample(host);
  std::atomic<int> calls = 0;
  std::promise<void> unblock;
  Hooks hooks{[&](const char*) {
                if (++calls == 1)
                  unblock.get_future().wait();
                return &host.factor;
              },
              [&](perch_module*, perch_status) { ++calls; }};
  hooks.submit(host);
  perch_module* const blocked = host.module;
  ASSERT_TRUE(eventually([&] { return calls == 1; }));
  host.submit("another");
  EXPECT_EQ(perch_wait(host.module, PERCH_FOREVER), PERCH_OK);

  const auto release = std::async(std::launch::async, perch_release, blocked);
  EXPECT_EQ(release.wait_for(200ms), std::future_status::timeout);
  unblock.set_value();
  release.wait();
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(calls, 1);
}

TEST(Release, InMidCompileReturnsAndEndsTheThread) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  Host host;
  const auto before = threads();
  host.hold_courier(true);
  Hooks hooks{nullptr, [](perch_module*, perch_status) { ADD_FAILURE() << "called after release"; }};
  hooks.submit(host);
  ASSERT_TRUE(eventually([&] { return host.courier_was_asked(); }));
  perch_release(host.module);
  EXPECT_TRUE(eventually([&] { return threads() <= before; }));
}

} // namespace
} // namespace perch::sample
