// perch.hpp, and the part of the C API that the layer is built on.
#include "hosts/orc/layer/binding.h"
#include "tests/orc/fixture.h"

#include <sys/wait.h>

#include <future>

namespace perch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const auto* const shared_daemon = testing::AddGlobalTestEnvironment(new SharedDaemon);

const std::string stepped =
    "@step = external global i64\n" + filler("stepped", "%step = load i64, ptr @step");

Resolver giving(std::int64_t& step) {
  return [&step](const char* name) { return std::string_view(name) == "step" ? &step : nullptr; };
}

TEST(Wrapper, AModuleKeepsItsClientAndItsCallbacks) {
  std::int64_t step = 5;
  std::vector<std::string> replaced;
  Module module;
  module = Client::open().submit(
      stepped, {.resolve = giving(step),
                .on_ready = [&](ModuleRef ready, const Status&) { replaced = ready.functions(); }});
  ASSERT_TRUE(module.wait()) << module.wait().message;
  EXPECT_THAT(replaced, ElementsAre("stepped"));
  EXPECT_EQ(module.lookup("absent"), nullptr);
  Fill* const volatile function = module.lookup<Fill>("stepped");
  EXPECT_EQ(step_of(function), 5);
  std::int64_t pair[2] = {};
  guarded_call(function, pair, 2);
  EXPECT_EQ(pair[1], 5);
  EXPECT_THAT(module.report(), HasSubstr("\"cpu\": 2"));
  EXPECT_THAT(module.remarks(), HasSubstr("stepped"));
}

TEST(Wrapper, ABadOptionIsToldByEveryCall) {
  const Client client = Client::open({{"device", "abacus"}});
  EXPECT_FALSE(client);
  EXPECT_THAT(client.error().message, HasSubstr("abacus"));
  EXPECT_THAT(client.prefetch(".").message, HasSubstr("abacus"));
  const Module module = client.submit(stepped);
  EXPECT_THAT(module.wait().message, HasSubstr("abacus"));
  EXPECT_EQ(module.lookup("stepped"), nullptr);
}

TEST(Wrapper, TheCallbackMayDestroyItsModule) {
  std::promise<void> submitted;
  std::promise<Status> told;
  Module module;
  module = Client::open().submit("not IR", {.on_ready = [&](ModuleRef, const Status& status) {
                                   submitted.get_future().wait();
                                   module = Module();
                                   told.set_value(status);
                                 }});
  submitted.set_value();
  EXPECT_EQ(told.get_future().get().code, PERCH_REJECTED);
}

TEST(Wrapper, WithNoGpuNothingIsKept) {
  double values[8] = {};
  const Kept kept(Client::open(), values, sizeof values);
  EXPECT_EQ(kept.error().code, PERCH_UNCHANGED);
  EXPECT_TRUE(kept.fetch());
}

TEST(Rebind, ItWorksOnlyBeforeALookUp) {
  std::int64_t first = 1;
  std::int64_t second = 2;
  const Module module = Client::open().submit(stepped, {.resolve = giving(first)});
  ASSERT_TRUE(module.wait());
  EXPECT_TRUE(module.rebind(giving(second)));
  EXPECT_THAT(module.rebind([](const char*) { return nullptr; }).message, HasSubstr("no address for"));
  EXPECT_EQ(step_of(module.lookup<Fill>("stepped")), 2);
  EXPECT_EQ(module.rebind(giving(first)).code, PERCH_INVALID_ARGUMENT);
}

TEST(Binding, AChildForkedDuringTheSwapFindsItUnlocked) {
  // Rows that only make the swap last.
  std::vector<orc::Symbol> symbols(20'000);
  std::string names;
  for (std::size_t i = 0; i < symbols.size(); ++i)
    names.append(std::to_string(i)).push_back('\0');
  const orc::SymbolTable table{symbols.size(), symbols.data(), names.data()};

  const Gate gate;
  orc::Binding binding;
  binding.submit(Client::open(), "forked", filler("forked"));
  binding.attach(table);
  gate.open();
  while (binding.wait(std::chrono::milliseconds(1)).code == PERCH_PENDING) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(5);
      binding.close();
      _exit(0);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
  }
  EXPECT_TRUE(binding.wait());
}

} // namespace
} // namespace perch::test
