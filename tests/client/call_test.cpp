// Calls on the simulator: the answer, the route, and what happens to the caller's memory.
#include "tests/client/checks.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include <thread>

namespace perch::sample {
namespace {

constexpr long page = 4096;
constexpr long per_page = page / sizeof(double);

struct Pages {
  explicit Pages(long count) : bytes(count * page) {}
  Pages(const Pages&) = delete;
  ~Pages() { munmap(data, bytes); }
  void protect(long index, int access) const {
    ASSERT_EQ(mprotect(data + index * per_page, page, access), 0);
  }

  long bytes;
  double* data =
      static_cast<double*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

struct Call : testing::Test {
  Call() { host.load(); }
  void TearDown() override {
    EXPECT_EQ(simulated("violations"), violations);
    perch_trim(host.client);
    EXPECT_EQ(simulated("live_allocations"), 0);
  }

  void expect_block_right(long steps, long rows, long columns, long pitch) {
    EXPECT_TRUE(host.adds_right(steps, rows, columns, pitch));
  }

  Host host;
  const std::int64_t violations = simulated("violations");
};

TEST_F(Call, SendsOnlyWhatIsReadAndReportsTheLaunch) {
  const std::int64_t sent_before = simulated("bytes_to_device");
  EXPECT_TRUE(host.scales_right(1000));
  EXPECT_EQ(simulated("bytes_to_device") - sent_before, 8000);
  Json region = region_of(host, "scale");
  region.erase("times");
  EXPECT_EQ(region, Json::parse(R"({
    "function": "scale", "module": "", "nest": "", "file": "sample.c", "line": 7,
    "runs": {"cuda": 1, "opencl": 0, "cpu": 0, "original": 0}, "launches": 1, "parallel_launches": 1,
    "max_threads": 1000, "bytes_to_device": 8000, "bytes_to_host": 8000, "fallbacks": {}, "image": "ptx",
    "allocations": 4, "graph_launches": 0, "replayed_launches": 0,
    "kernels": [{"name": "scale_kernel", "launches": 1, "grid": [4, 1, 1], "block": [256, 1, 1]}]})"));
}

TEST_F(Call, AnArrayCrossesOnceForAllLaunches) {
  expect_block_right(3, 20, 30, 100);
  const Json region = region_of(host, "add_to_block");
  EXPECT_EQ(region["launches"], 3);
  EXPECT_EQ(region["bytes_to_device"], 20 * 30 * 8);
  EXPECT_EQ(region["bytes_to_host"], 20 * 30 * 8);
}

TEST_F(Call, RowsMayRunBackwardsButNotOverlap) {
  expect_block_right(1, 20, 31, -50);
  expect_block_right(1, 20, 31, 31);
  expect_block_right(1, 1, 31, 0);
  expect_block_right(1, 20, 31, 30);
  expect_block_right(1, 20, 31, 0);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 3, arrays overlap: 2");
}

TEST_F(Call, NarrowRowsGiveTheirThreadsToY) {
  expect_block_right(1, 1000, 2, 2);
  const Json kernel = region_of(host, "add_to_block")["kernels"][0];
  EXPECT_EQ(kernel["block"], Json({2, 128, 1}));
  EXPECT_EQ(kernel["grid"], Json({1, 8, 1}));
}

TEST_F(Call, TheGapsBetweenRowsAreNotTouched) {
  const Pages a(8);
  for (const long gap : {1, 3, 5, 7})
    a.protect(gap, PROT_NONE);
  host.function<AddToBlock>("add_to_block")(1, 4, per_page, 2 * per_page, a.data - 2 * per_page - 1);
  EXPECT_EQ(a.data[0], 1);
  EXPECT_EQ(a.data[7 * per_page - 1], 4);
  EXPECT_EQ(routes(host, "add_to_block"), "cuda: 1");
}

TEST_F(Call, OnlyMarkedElementsAreWritten) {
  const Pages to(3);
  std::vector<char> wanted(3 * per_page);
  wanted[1] = wanted[per_page - 1] = wanted[2 * per_page] = 1;
  to.data[2] = -1;
  to.protect(1, PROT_READ);
  host.function<CopyWanted>("copy_wanted")(3 * per_page, to.data, wanted.data(), ramp(3 * per_page).data());
  EXPECT_THAT((std::array{to.data[1], to.data[2], to.data[per_page - 1], to.data[2 * per_page]}),
              testing::ElementsAre(1, -1, per_page - 1, 2 * per_page));
  EXPECT_EQ(routes(host, "copy_wanted"), "cuda: 1");
}

TEST_F(Call, ARangeThatCannotBeReadIsAFallbackAndKeepsErrno) {
  const Pages from(2);
  from.data[5] = 7;
  from.protect(1, PROT_NONE);
  std::vector<char> wanted(2 * per_page);
  std::vector<double> to(2 * per_page);
  wanted[5] = 1;
  errno = EDOM;
  host.function<CopyWanted>("copy_wanted")(2 * per_page, to.data(), wanted.data(), from.data);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(to[5], 7);
  EXPECT_EQ(routes(host, "copy_wanted"), "cuda: 0, unreadable memory: 1");
}

TEST_F(Call, OneFieldOfEachRecord) {
  std::vector<Record> records(500);
  for (int i = 0; i < 500; ++i)
    records[i] = {i, 0.5, 1.0 * i};
  host.function<Advance>("advance")(500, records.data());
  for (int i = 0; i < 500; ++i)
    ASSERT_TRUE(records[i].tag == i && records[i].speed == 0.5 && records[i].position == i + 0.5) << i;
  EXPECT_EQ(routes(host, "advance"), "cuda: 1");
}

TEST_F(Call, OverlapByOneElementFallsBack) {
  const auto scale = host.function<Scale>("scale");
  std::vector<double> a(200, 1);
  scale(100, &a[100], a.data());
  EXPECT_EQ(routes(host, "scale"), "cuda: 1");
  scale(100, &a[99], a.data());
  EXPECT_EQ(a[198], 9);
  scale(100, a.data(), &a[99]);
  scale(1, &host.factor, a.data());
  scale(0, nullptr, nullptr);
  EXPECT_EQ(routes(host, "scale"), "cuda: 1, arrays overlap: 3, assumption failed: 1");
}

TEST_F(Call, AnyOtherFloatingPointModeFallsBack) {
  const unsigned usual = _mm_getcsr() & ~_MM_EXCEPT_MASK;
  constexpr unsigned denormals_are_zero = 0x40;
  for (const unsigned mode : {usual | _MM_ROUND_UP, usual | _MM_FLUSH_ZERO_ON, usual | denormals_are_zero,
                              usual & ~_MM_MASK_DIV_ZERO, usual | _MM_EXCEPT_INEXACT}) {
    _mm_setcsr(mode);
    const bool right = host.scales_right(100);
    const unsigned after = _mm_getcsr();
    _mm_setcsr(usual);
    EXPECT_TRUE(right);
    EXPECT_EQ(after, mode);
  }
  EXPECT_EQ(routes(host, "scale"), "cuda: 1, floating-point mode: 4");
}

TEST_F(Call, ManyThreadsAtOnce) {
  std::vector<std::jthread> threads(8);
  for (long t = 0; t < 8; ++t)
    threads[t] = std::jthread([this, t] {
      for (long round = 1; round <= 10; ++round)
        EXPECT_TRUE(host.scales_right(300 * t * round + 1));
    });
  threads.clear();
  EXPECT_EQ(routes(host, "scale"), "cuda: 80");
}

TEST_F(Call, TheHostsContextIsLeftAsItWas) {
  void* const driver = dlopen(PERCH_SIMULATOR, RTLD_NOW);
  const auto get_current = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"));
  EXPECT_TRUE(host.scales_right(10));
  void* context = driver; // Anything but null.
  EXPECT_EQ(get_current(&context), 0);
  EXPECT_EQ(context, nullptr);
  EXPECT_EQ(routes(host, "scale"), "cuda: 1");
}

TEST_F(Call, ARefusedCubinGivesWayToThePtx) {
  EXPECT_TRUE(host.scales_right(10));
  const auto calls_with_cubin_for = [&](const char* gpu_arch) {
    Artifact changed = artifact();
    changed.gpu_arch = gpu_arch;
    changed.regions[0].cubin = "\177ELF";
    host.load(changed);
    const std::int64_t before = simulated("driver_calls");
    EXPECT_TRUE(host.scales_right(10));
    EXPECT_EQ(routes(host, "scale"), "cuda: 1");
    EXPECT_EQ(region_of(host, "scale")["image"], "ptx");
    return simulated("driver_calls") - before;
  };
  EXPECT_GT(calls_with_cubin_for("sm_80"), calls_with_cubin_for("sm_75"));
}

TEST_F(Call, AKernelsOwnThreadLimitIsKept) {
  Artifact changed = artifact();
  edit_ptx(changed, "scale", ") {", ") .maxntid 64, 1, 1 {");
  host.load(changed);
  EXPECT_TRUE(host.scales_right(1000));
  EXPECT_EQ(region_of(host, "scale")["kernels"][0]["block"], Json({64, 1, 1}));
}

TEST(Driver, BadPtxCostsOnlyItsRegion) {
  Host host;
  Artifact changed = artifact();
  edit_ptx(changed, "scale", "mul.rn.f64", "frobnicate.f64");
  host.load(changed);
  EXPECT_TRUE(host.scales_right(10) && host.scales_right(10));
  EXPECT_EQ(routes(host, "scale"), "cuda: 0, kernel load failed: 2");
  EXPECT_THAT(region_of(host, "scale")["error"].get<std::string>(), HasSubstr("frobnicate"));
  Record record{0, 1, 2};
  host.function<Advance>("advance")(1, &record);
  EXPECT_EQ(routes(host, "advance"), "cuda: 1");
  EXPECT_EQ(region_of(host, "advance")["parallel_launches"], 0);
}

TEST(Driver, AMissingOneIsNamed) {
  for (const auto& [library, cause] :
       {std::pair{"/nonexistent/libcuda.so", "No such file"}, {"libm.so.6", "has no cuInit"}}) {
    Host host(Settings{{"cuda-library", library}});
    host.load();
    EXPECT_TRUE(host.scales_right(10) && host.scales_right(10));
    EXPECT_EQ(routes(host, "scale"), "cuda: 0, no driver: 2");
    EXPECT_THAT(region_of(host, "scale")["error"].get<std::string>(), HasSubstr(cause));
  }
}

} // namespace
} // namespace perch::sample
