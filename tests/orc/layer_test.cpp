// The layer in a real LLJIT, with the real daemon and compiler. No two tests share a module.
#include "hosts/orc/layer/plan.h"
#include "tests/orc/host.h"

#include <future>

namespace perch::test {
namespace {

using llvm::orc::LLJITBuilder;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void cache(const std::string& text) {
  Host host;
  ASSERT_TRUE(host.layer->prefetch(*parse(text).getModuleUnlocked()));
  const Status status = host.layer->client().wait_for_prefetches();
  ASSERT_TRUE(status) << status.message;
}

/// Runs `check` on a host that has to compile the modules, and then on one that finds them cached.
void on_miss_and_hit(const std::vector<std::string>& modules, const std::function<void(Host&)>& check,
                     const std::function<void(LLJITBuilder&)>& configure = {}) {
  for (const bool hit : {false, true}) {
    SCOPED_TRACE(hit ? "hit" : "miss");
    const Gate gate;
    Host host(configure);
    for (const std::string& text : modules)
      host.add(text);
    std::jthread opener([&](const std::stop_token& stop) {
      while (!stop.stop_requested() && !host.has_compiled_loop())
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      gate.open();
    });
    check(host);
    EXPECT_EQ(host.compiled_loops.empty(), hit);
    EXPECT_EQ(host.errors, "");
  }
}

TEST(Layer, EveryWayToCallIsRedirected) {
  const Gate gate;
  Host host;
  host.add("@calls = internal global i64 0\n@pointer = global ptr @inner\n" +
           filler("inner",
                  "%old = load i64, ptr @calls\n%step = add i64 %old, 1\nstore i64 %step, ptr @calls", "",
                  "internal") +
           "define void @outer(ptr %a, i64 %n) {\n call void @inner(ptr %a, i64 %n)\n ret void\n}");
  Fill* outer = host.find("outer");
  Fill* taken_early = *host.find<Fill*>("pointer");
  EXPECT_EQ(step_of(outer), 1);
  EXPECT_EQ(step_of(taken_early), 2);
  EXPECT_EQ(host.layer->wait(std::chrono::milliseconds(0)).code, PERCH_PENDING);
  EXPECT_EQ(host.runs("inner"), 0);

  gate.open();
  host.wait();
  EXPECT_EQ(step_of(outer), 3);
  EXPECT_EQ(step_of(taken_early), 4);
  EXPECT_EQ(host.runs("inner"), 2);
}

TEST(Layer, OnAHitOnlyWhatIsNotReplacedIsCompiled) {
  std::string declined = filler("declined");
  declined.replace(declined.find("store"), 5, "store volatile");
  const std::string text = filler("replaced") + declined;
  cache(text);
  must(control_through_courier(daemon_address_from_environment(), "stop"));

  Host host;
  host.add(text);
  EXPECT_EQ(step_of(host.find("replaced")), 3);
  EXPECT_EQ(step_of(host.find("declined")), 3);
  EXPECT_THAT(host.compiled_loops, ElementsAre("declined"));
  EXPECT_EQ(host.runs("replaced"), 1);
  EXPECT_FALSE(must(control_through_courier(daemon_address_from_environment(), "status")).running);
}

// With compile threads, a caller may learn of the link before the layer does. Here the layer never does.
TEST(Layer, TheFirstCallOfAHollowFunctionSwapsIt) {
  const std::string text =
      "@step = internal global i64 7\n" + filler("early", "%step = load volatile i64, ptr @step");
  Host host;
  orc::Binding binding;
  binding.submit(host.layer->client(), "", text);
  ASSERT_TRUE(binding.wait());

  static int first_calls = 0;
  const auto first_call = [](void* context, const orc::SymbolTable* table) {
    first_calls += static_cast<orc::Binding*>(context)->attach(*table) ? 1 : 0;
  };
  llvm::orc::ThreadSafeModule module = parse(text);
  llvm::Module& ir = *module.getModuleUnlocked();
  orc::expose(ir, "table", orc::plan_exposure(ir, {}, binding.await_look_up({})), {first_call, &binding});
  must(host.jit->addIRModule(std::move(module)));
  EXPECT_EQ(step_of(host.find("early")), 7);
  EXPECT_EQ(step_of(host.find("early")), 7);
  EXPECT_EQ(first_calls, 1);
  EXPECT_EQ(host.runs("early"), 2);
  EXPECT_THAT(host.compiled_loops, IsEmpty());
}

TEST(Layer, ModulesCallEachOtherAndShareWeakDefinitions) {
  const auto part = [](const std::string& own, const std::string& other, int step) {
    return "@count = linkonce_odr global i64 0\ndeclare i64 @" + other + "_step()\n" + "define i64 @" + own +
           "_step() { ret i64 " + std::to_string(step) + " }\n" +
           filler(own, "%step = call i64 @" + other + "_step()", "atomicrmw add ptr @count, i64 1 monotonic");
  };
  on_miss_and_hit({part("ping", "pong", 4), part("pong", "ping", 5)}, [](Host& host) {
    Fill* ping = host.find("ping");
    host.wait();
    EXPECT_EQ(step_of(ping), 5);
    EXPECT_EQ(step_of(host.find("pong")), 4);
    EXPECT_EQ(*host.find<std::int64_t>("count"), 2);
    EXPECT_EQ(host.runs("ping") + host.runs("pong"), 2);
  });
}

TEST(Layer, ThreadsCompileAndCallWhileArtifactsArrive) {
  constexpr int count = 4;
  std::vector<std::string> modules;
  for (int k = 0; k < count; ++k) {
    const std::string next = "@step" + std::to_string((k + 1) % count);
    modules.push_back(next + " = external global i64\n@step" + std::to_string(k) + " = global i64 " +
                      std::to_string(k) + "\n" +
                      filler("ring" + std::to_string(k), "%step = load i64, ptr " + next));
  }
  const auto check = [&](Host& host) {
    std::vector<std::future<bool>> callers(count);
    for (int k = 0; k < count; ++k)
      callers[k] = std::async(std::launch::async, [&, k] {
        Fill* function = host.find("ring" + std::to_string(k));
        bool right = true;
        while (host.layer->wait(std::chrono::milliseconds(2)).code == PERCH_PENDING)
          right &= step_of(function) == (k + 1) % count;
        return right && step_of(function) == (k + 1) % count;
      });
    for (int k = 0; k < count; ++k) {
      EXPECT_TRUE(callers[k].get());
      EXPECT_GE(host.runs("ring" + std::to_string(k)), 1);
    }
  };
  on_miss_and_hit(modules, check, [](LLJITBuilder& builder) { builder.setNumCompileThreads(3); });
}

TEST(Layer, ConstructorsAndDestructorsRun) {
  const std::string text = R"(
@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 200, ptr @second, ptr null},
                                                             {i32, ptr, ptr} {i32 100, ptr @0, ptr null}]
@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 100, ptr @last, ptr null}]
@step = global i64 0
@table = global [64 x i64] zeroinitializer
define internal void @0() { store i64 6, ptr @step  ret void }
define void @second() { call void @build(ptr @table, i64 64)  ret void }
define internal void @last() { store i64 -1, ptr @step  ret void }
)" + filler("build", "%step = load i64, ptr @step", "", "internal");
  on_miss_and_hit({text}, [](Host& host) {
    const std::int64_t* table = host.find<std::int64_t>("table");
    host.wait();
    must(host.jit->initialize(host.jit->getMainJITDylib()));
    EXPECT_EQ(table[63], 6 * 63);
    EXPECT_EQ(host.runs("build"), 1);
    must(host.jit->deinitialize(host.jit->getMainJITDylib()));
    EXPECT_EQ(*host.find<std::int64_t>("step"), -1);
  });
}

void throw_it() {
  throw std::domain_error("from the host");
}

TEST(Layer, ExceptionsPassThrough) {
  const std::string text =
      "declare void @throw_it()\n" + filler("thrower", "%step = add i64 0, 3", "call void @throw_it()");
  on_miss_and_hit({text}, [](Host& host) {
    host.define("throw_it", throw_it);
    Fill* function = host.find("thrower");
    EXPECT_THROW(step_of(function), std::domain_error);
    host.wait();
    const std::int64_t before = host.runs("thrower");
    EXPECT_THROW(step_of(function), std::domain_error);
    EXPECT_EQ(host.runs("thrower"), before + 1);
  });
}

std::size_t loaded_artifacts() {
  const std::string maps = must(read_file("/proc/self/maps"));
  return llvm::StringRef(maps).count("/memfd:perch");
}

TEST(Layer, RemovalUnloadsAndFreesTheName) {
  const Gate gate;
  Host host;
  llvm::orc::JITDylib& library = host.jit->getMainJITDylib();
  const auto add = [&] {
    llvm::orc::ResourceTrackerSP tracker = library.createResourceTracker();
    must(host.layer->add(tracker, parse(filler("removed"))));
    return tracker;
  };
  const std::size_t before = loaded_artifacts();
  must(add()->remove()); // Never compiled.
  llvm::orc::ResourceTrackerSP tracker = add();
  EXPECT_EQ(step_of(host.find("removed")), 3);
  must(tracker->remove()); // Still pending.
  gate.open();

  for (int round = 1; round <= 3; ++round) {
    tracker = library.createResourceTracker();
    add()->transferTo(*tracker);
    host.wait();
    EXPECT_EQ(step_of(host.find("removed")), 3);
    EXPECT_EQ(host.runs("removed"), round);
    EXPECT_GT(loaded_artifacts(), before);
    must(tracker->remove());
    EXPECT_TRUE(eventually([&] { return loaded_artifacts() == before; }));
    EXPECT_THROW(host.find("removed"), std::runtime_error);
  }
}

TEST(Layer, AMissingSymbolIsTheJitsErrorEvenOnAHit) {
  const std::string text =
      "declare i64 @labs(i64) nobuiltin\n" + filler("confined", "%step = call i64 @labs(i64 %n)");
  cache(text);
  Host host;
  host.jit->getMainJITDylib().setLinkOrder({}); // The process has it, but this code may not.
  host.add(text);
  EXPECT_THROW(host.find("confined"), std::runtime_error);
  EXPECT_THAT(host.errors, HasSubstr("labs"));
}

TEST(Layer, WithoutPerchTheModuleRunsAsItIs) {
  for (const Options& options : {Options{{"disable", "1"}}, Options{{"device", "abacus"}},
                                 Options{{"server", "unix:" + *SharedDaemon::scratch / "nobody"}}}) {
    Host host({}, options);
    host.add(filler("alone"));
    EXPECT_EQ(step_of(host.find("alone")), 3);
    EXPECT_THAT(host.layer->wait().message, testing::Not(IsEmpty()));
  }
}

TEST(Layer, CodeOutlivesTheLayer) {
  cache(filler("swapped"));
  cache(filler("unseen"));
  Host host;
  host.add(filler("swapped"));
  host.add(filler("unseen"));
  Fill* swapped = host.find("swapped");
  host.layer.reset();
  EXPECT_EQ(step_of(swapped), 3);
  EXPECT_EQ(step_of(host.find("unseen")), 3);
  EXPECT_THAT(host.compiled_loops, ElementsAre("unseen"));
}

TEST(Layer, AnotherLayerMayEmitToIt) {
  cache(filler("stacked"));
  Host host;
  llvm::orc::IRTransformLayer above(host.jit->getExecutionSession(), *host.layer);
  llvm::orc::ThreadSafeModule module = parse(filler("stacked"));
  must(above.add(host.jit->getMainJITDylib(), std::move(module)));
  EXPECT_EQ(step_of(host.find("stacked")), 3);
  EXPECT_EQ(host.runs("stacked"), 1);
  EXPECT_THAT(host.compiled_loops, IsEmpty());
}

TEST(Layer, TheJitsOwnRefusalsRemain) {
  Host host({}, {{"disable", "1"}});
  host.add(filler("twice"));
  EXPECT_THAT(llvm::toString(host.layer->add(parse(filler("twice")))), HasSubstr("twice"));
  EXPECT_THAT(llvm::toString(host.layer->add(parse("target datalayout = \"E\"\n" + filler("other")))),
              HasSubstr("data layout"));
}

} // namespace
} // namespace perch::test
