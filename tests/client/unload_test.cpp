// What a module holds, and gives back. tests/guest has the calls that race with unloading.
#include "client/fetch/memo.h"
#include "tests/client/checks.h"

#include <dlfcn.h>

namespace perch::sample {
namespace {

bool is_loaded(void* function) {
  Dl_info place;
  return dladdr(function, &place) != 0;
}

void* scale_of(const Host& host) {
  return reinterpret_cast<void*>(host.function<Scale>("scale"));
}

TEST(Unload, GivesBackTheCodeAndTheKernels) {
  Host host;
  host.load();
  const std::int64_t before = simulated("live_modules");
  void* const scale = scale_of(host);
  EXPECT_TRUE(host.scales_right(100) && host.adds_right(2, 3, 5, 8));
  EXPECT_EQ(simulated("live_modules"), before + 2);
  perch_unload(host.module);
  // The thread that loaded the kernels may still be on its way out.
  EXPECT_TRUE(eventually([&] { return !is_loaded(scale); }));
  EXPECT_EQ(simulated("live_modules"), before);
  EXPECT_EQ(simulated("violations"), 0);
  perch_unload(nullptr);
}

TEST(Unload, NoGraphOfAModuleServesTheNext) {
  Host host;
  for (int i = 0; i < 3; ++i) {
    host.load();
    const std::int64_t built = simulated("graph_instantiations");
    EXPECT_TRUE(host.adds_right(360, 3, 5, 8));
    EXPECT_EQ(simulated("graph_instantiations"), built + 1);
    perch_unload(host.module);
  }
  perch_trim(host.client);
  EXPECT_EQ(simulated("violations"), 0);
}

TEST(Unload, AMarkHoldsOnlyItsOwnModuleAndOutlivesTheClient) {
  const Host bystander;
  perch_call* call = nullptr;
  void* held = nullptr;
  {
    Host host;
    host.load();
    held = scale_of(host);
    EXPECT_EQ(reinterpret_cast<void*>(perch_enter(static_cast<void*>(&held), &call)), held);
    perch_module* const first = host.module;
    host.load();
    void* const other = scale_of(host);
    perch_unload(first);
    perch_unload(host.module);
    EXPECT_FALSE(is_loaded(other));
  }
  EXPECT_TRUE(is_loaded(held));
  perch_leave(call);
  perch_trim(bystander.client);
  EXPECT_FALSE(is_loaded(held));
}

TEST(Unload, TheReportFileKeepsWhatAModuleDidAndNotItsCode) {
  const TemporaryFolder folder = TemporaryFolder::create().value();
  const std::string path = folder.path() + "/report.json";
  Host host(Settings{{"report", path}});
  host.load();
  void* const scale = scale_of(host);
  EXPECT_TRUE(host.scales_right(10));
  const std::string before = host.report();
  perch_unload(host.module);
  EXPECT_TRUE(eventually([&] { return !is_loaded(scale); }));
  ASSERT_EQ(perch_write_report(host.client), PERCH_OK);
  EXPECT_EQ(read_file(path).value(), before);
}

TEST(Memo, HoldsLittleButKnowsWhatIsInUse) {
  const auto in_use = std::make_shared<const Artifact>();
  remember("in use", in_use, 10 << 20);
  for (int i = 0; i < 100; ++i)
    remember(std::to_string(i), std::make_shared<const Artifact>(), 100 << 10);
  EXPECT_EQ(recall("in use"), in_use);
  EXPECT_NE(recall("99"), nullptr);
  EXPECT_EQ(recall("90"), nullptr);
}

} // namespace
} // namespace perch::sample
